"""All that the Python side does differently on Windows. The core's part is `cpp/src/proto/os.h`."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any, Literal, TextIO, TypeVar

    StrPath = str | os.PathLike[str]
    _F = TypeVar("_F", bound=Callable[..., Any])

if sys.platform == "win32":
    TERMINATION_SIGNAL = "SIGBREAK"  # Ctrl-Break: no process can catch its own termination
    # Windows has no such files, so zonnx gives the names their usual meaning.
    _STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1}
    _PIPE_FOLDER = "//./pipe/"

    def _spelling(path: StrPath) -> str:
        return os.fsdecode(path).replace("\\", "/")

    def as_location(path: StrPath) -> str:
        """With the standard's separator, so that a model saved here opens on every system."""
        return _spelling(path)

    def is_pipe(path: StrPath) -> bool:
        """By its name alone: asking a named pipe for its status uses up its connection."""
        name = _spelling(path)
        return name in _STANDARD_STREAMS or name.lower().startswith(_PIPE_FOLDER)

    def is_standard_output(path: StrPath) -> bool:
        # Pipes and devices all have the same identity here.
        return _spelling(path) == "/dev/stdout" or (is_file(path) and _is_open_as(1, path))

    def is_file(path: StrPath) -> bool:
        return not is_pipe(path) and os.path.isfile(path)

    def open_raw(path: StrPath, mode: Literal["r", "w"]) -> io.FileIO:
        if (descriptor := _STANDARD_STREAMS.get(_spelling(path))) is not None:
            return io.FileIO(descriptor, mode, closefd=False)
        if not is_pipe(path) and os.path.isdir(path):  # or else it is "Permission denied"
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
        return io.FileIO(path, mode)

    def is_broken_pipe(error: OSError) -> bool:
        """For an error in writing to a stream."""
        return error.errno in (errno.EPIPE, errno.EINVAL)

    def hold_identity(path: StrPath) -> tuple[os.stat_result, Callable[[], None]]:
        """An open file would block a save, and NTFS does not use a file's number twice."""
        return os.stat(path), lambda: None

    def grow(file: IO[bytes], size: int, *, reserve: bool = False) -> None:
        """`truncate` would write every zero, while a map only sets the room aside."""
        import mmap

        mmap.mmap(file.fileno(), size).close()

    def releases_maps(function: _F) -> _F:
        """For a function that takes a model's path: its caller may go on to delete the files.

        That fails while they are mapped, and a graph's reference cycles outlast the call.
        """
        import functools
        import gc

        @functools.wraps(function)
        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            models = *arguments[:2], *keywords.values()  # no function takes more than two
            if any(isinstance(model, str | os.PathLike) for model in models):
                gc.collect()
            return result

        return wrapper  # type: ignore[return-value]

    def guard_maps() -> None:
        """Windows itself refuses to empty a mapped file."""

    def after_fork(action: Callable[[], None]) -> None:
        pass

    def prepare_output(stream: TextIO) -> None:
        """Redirected text is UTF-8, not a code page that lacks most letters."""
        is_default = isinstance(stream, io.TextIOWrapper) and "PYTHONIOENCODING" not in os.environ
        if is_default and stream in (sys.__stdout__, sys.__stderr__):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)

    def takes_colors(terminal: TextIO) -> bool:
        """A console obeys escape sequences only once it is told to."""
        import ctypes
        import msvcrt

        obey_escapes, mode = 0x4, ctypes.c_ulong()
        handle = ctypes.c_void_p(msvcrt.get_osfhandle(terminal.fileno()))
        kernel = ctypes.windll.kernel32
        return bool(
            kernel.GetConsoleMode(handle, ctypes.byref(mode))
            and kernel.SetConsoleMode(handle, mode.value | obey_escapes)
        )

else:
    TERMINATION_SIGNAL = "SIGTERM"

    def as_location(path: StrPath) -> str:
        return os.fsdecode(path)

    def is_pipe(path: StrPath) -> bool:
        return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)

    def is_standard_output(path: StrPath) -> bool:
        return _is_open_as(1, path)

    def is_file(path: StrPath) -> bool:
        return os.path.isfile(path)

    def open_raw(path: StrPath, mode: Literal["r", "w"]) -> io.FileIO:
        return io.FileIO(path, mode)

    def is_broken_pipe(error: OSError) -> bool:
        return isinstance(error, BrokenPipeError)

    def hold_identity(path: StrPath) -> tuple[os.stat_result, Callable[[], None]]:
        """The file's status, which no new file can share until the function is called."""
        file = io.FileIO(path)
        return os.fstat(file.fileno()), file.close

    def grow(file: IO[bytes], size: int, *, reserve: bool = False) -> None:
        """With `reserve` a full disk is an error now, and no signal when a map is written."""
        file.truncate(size)
        if reserve and sys.platform != "darwin":
            os.posix_fallocate(file.fileno(), 0, size)

    def releases_maps(function: _F) -> _F:
        return function

    def guard_maps() -> None:
        """From now on, mapped weights survive this program's emptying their file."""
        from zonnx._storage import map_guard

        map_guard.install()

    def after_fork(action: Callable[[], None]) -> None:
        os.register_at_fork(after_in_child=action)

    def prepare_output(stream: TextIO) -> None:
        pass

    def takes_colors(terminal: TextIO) -> bool:
        return True


def _is_open_as(descriptor: int, path: StrPath) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except OSError:
        return False
