"""`load` and `save`: sorts out paths, file objects and formats, and leaves the work to the core."""

from __future__ import annotations

import errno
import io
import os
import sys

from zonnx import _core
from zonnx._messages import ModelProto, TensorProto
from zonnx._messages.foreign import PROTOBUF_LIMIT, accepts_onnx
from zonnx._storage import command, progress, system
from zonnx._storage.external import ModelFolder
from zonnx._storage.formats import PROTOBUF, TEXT_EXTENSIONS, registry
from zonnx._storage.termination import CleanTermination

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import IO, Any, TypeAlias, TypeVar

    from zonnx.serialization import ProtoSerializer

    File: TypeAlias = IO[bytes] | str | os.PathLike[str]
    _M = TypeVar("_M", bound=_core.Message)

ModelOrPath: TypeAlias = ModelProto | str | os.PathLike[str]

_LOAD_ATTEMPTS = 10
_MOST_WARNINGS = 3
_LARGEST_FILE_READ = 100_000_000


def load_model(
    f: File,
    format: str | None = None,
    load_external_data: bool = True,
    *,
    mmap: bool = False,
    parallel: bool = True,
    num_threads: int | None = None,
    trust_links: bool = False,
) -> ModelProto:
    """Loads a model of any size.

    Args:
        f: A path, or a binary file object, which is read from its position to its end.
        format: A registered format. By default, that of the file's extension, or else "protobuf".
        load_external_data: Whether to load tensors that lie in files beside the model. If not,
            they remember those files, and a save to another folder takes their bytes along.
        mmap: Map the files instead of reading the weights. While the model or an array from it
            lives, they may be deleted or saved over, but not rewritten in place.
        parallel: Whether several threads read the weights.
        num_threads: How many; by default, one for each processor, up to eight.
        trust_links: Read data files that are symbolic or hard links to anywhere. A model from a
            stranger could then pass any of your files off as its weights.

    Raises:
        DecodeError: The file is not a model.
        ValidationError: A data file is missing, or lies where it may not.
        ValueError: An offset or a length does not fit its data file.
    """
    if num_threads is not None and num_threads < 1:
        raise ValueError(f"num_threads must be at least 1, not {num_threads}")
    threads = min(num_threads or 0, 1024) if parallel else 1
    return _load(
        f,
        format,
        load_external_data,
        map_model=mmap,
        map_data=mmap,
        threads=threads,
        trust_links=trust_links,
    )


def _load(
    f: File,
    format: str | None = None,
    load_external_data: bool = True,
    *,
    map_model: bool,
    map_data: bool,
    threads: int = 0,
    trust_links: bool = False,
    on_map: Callable[[], None] = lambda: None,
) -> ModelProto:
    path = _path_of(f)
    if path is not None and (inputs := command.inputs.get()) is not None:
        inputs.append(path)
    # A save replaces the model before its data. So if the model is still in place once the data is
    # read, the two belong together.
    for _ in range(_LOAD_ATTEMPTS):
        with _Pin(f) as pin:
            model, external = _read(ModelProto, f, format, map_model, threads)
            if map_model or (map_data and external):
                on_map()
            if path is None or not external:
                _core.record_origins(external, None)
                return model
            folder = ModelFolder(path, trust_links)
            try:
                if load_external_data:
                    _core.embed_external(external, folder, map_data, threads)
                else:
                    _core.record_origins(external, folder)
            except (OSError, ValueError, _core.ValidationError):
                if not pin.was_replaced():
                    raise
            else:
                if not pin.was_replaced():
                    return model
    raise OSError(errno.EBUSY, "the model is saved over faster than it can be loaded", path)


def as_model(model: ModelOrPath) -> ModelProto:
    """The model itself, or the one at a path, whose data files are mapped, as is a large model."""
    if isinstance(model, str | os.PathLike):
        # Maps that the caller did not ask for must survive an `open(path, "wb")`.
        is_large = os.path.getsize(model) > _LARGEST_FILE_READ
        return _load(model, map_model=is_large, map_data=True, on_map=system.guard_maps)
    if not isinstance(model, ModelProto):
        raise TypeError(f"expected a model or its path, not {type(model).__name__}")
    return model


def load_tensor(f: File, format: str | None = None) -> TensorProto:
    """Loads a tensor, with `f` and `format` as for `load_model`."""
    return load_message(TensorProto, f, format)


def load_model_from_string(s: bytes | str, format: str = "protobuf") -> ModelProto:
    """Parses a model, whose weights share the memory of `s`."""
    model = registry.get(format).deserialize_proto(s, ModelProto())
    if format != "protobuf":  # whose decoder does this on its way
        _core.record_origins(_core.external_tensors(model), None)
    return model


def load_tensor_from_string(s: bytes, format: str = "protobuf") -> TensorProto:
    """Parses a tensor, whose elements share the memory of `s`."""
    return registry.get(format).deserialize_proto(s, TensorProto())


@accepts_onnx
def save_model(
    proto: ModelOrPath | bytes,
    f: File,
    format: str | None = None,
    *,
    save_as_external_data: bool | None = None,
    all_tensors_to_one_file: bool = True,
    location: str | None = None,
    size_threshold: int = 1024,
    convert_attribute: bool = False,
    alignment: int | None = None,
    max_shard_bytes: int | None = None,
) -> None:
    """Saves a model, which keeps its weights. A save that fails leaves the old files whole.

    It replaces only the model at `f` and the data files that no other model uses. A data file whose
    name is taken gets another, with a warning.

    Args:
        proto: The model, its bytes or its path.
        f: A path or a binary file object.
        format: A registered format. By default, that of the file's extension, or else "protobuf".
        save_as_external_data: Whether to put the weights in files beside the model. By default,
            only if it is over 2 GiB, which programs built on protobuf cannot read.
        all_tensors_to_one_file: If false, each tensor gets a file of its own name.
        location: The data file, relative to the model's folder; by default, NAME.data.
        size_threshold: Tensors of fewer bytes stay in the model.
        convert_attribute: Whether to move tensors in attributes as well as initializers.
        alignment: Offsets are multiples of this. By default, of 4096 for tensors from 64 KiB up,
            and of 64 for the rest.
        max_shard_bytes: Split the data into numbered files of at most this size. It implies
            external data. A larger tensor gets a file to itself.

    Raises:
        ValidationError: `f` holds a model's weights, or a location leaves the folder.
    """
    for name, size in ("alignment", alignment), ("max_shard_bytes", max_shard_bytes):
        if size is not None and size < 1:
            raise ValueError(f"{name} must be at least 1, not {size}")
    if location is not None and save_as_external_data:
        require_relative(location)
    model = ModelProto.FromString(proto) if isinstance(proto, bytes) else as_model(proto)
    path = _path_of(f)
    serializer = _serializer_for(path, format)
    faults: list[str] = []
    if path is None:
        if save_as_external_data or max_shard_bytes:
            raise ValueError("external data needs a folder: save to a path, or to a named file")
        size = save_message(model, f, format)
    else:
        command.refuse_to_replace_side_input(path)
        options = (
            save_as_external_data,
            os.fsencode(system.as_location(location or "")),
            not all_tensors_to_one_file,
            _byte_count(size_threshold),
            convert_attribute,
            _byte_count(alignment or 0),
            _byte_count(max_shard_bytes or 0),
            progress.listener.get(),
            _stands_in_for_onnx(),
        )
        encode = None if serializer is PROTOBUF else lambda model: _serialize(serializer, model)
        others = _other_models(path, serializer)
        with CleanTermination(), _Output(f) as write:
            size, faults = _core.save_model(model, path, write, options, encode, others)
    if len(faults) > _MOST_WARNINGS:
        faults[_MOST_WARNINGS:] = [f"and so for {len(faults) - _MOST_WARNINGS} more data files"]
    if size > PROTOBUF_LIMIT and serializer is PROTOBUF:
        faults.append(
            f"the saved model is {size:,} bytes, and onnx and onnxruntime cannot read a file over "
            "2 GiB: for them, save it with save_as_external_data=True"
        )
    for fault in faults:
        import warnings

        warnings.warn(fault, stacklevel=3)


def _stands_in_for_onnx() -> bool:
    """Programs that were written for onnx remove old data files themselves, and fail on none."""
    return getattr(sys.modules.get("onnx"), "save_model", None) is save_model


@accepts_onnx
def save_tensor(proto: TensorProto, f: File, format: str | None = None) -> None:
    """Saves a tensor, with `f` and `format` as for `save_model`. It never replaces a model."""
    save_message(proto, f, format)


load = load_model
load_from_string = load_model_from_string
save = save_model


def load_message(cls: type[_M], f: File, format: str | None = None, *, mmap: bool = False) -> _M:
    """Loads any message, without external data."""
    return _read(cls, f, format, mmap, 0)[0]


def _read(
    cls: type[_M], f: File, format: str | None, mmap: bool, threads: int
) -> tuple[_M, list[TensorProto]]:
    """The message in a file, and its external tensors."""
    path = _path_of(f)
    serializer = _serializer_for(path, format)
    if hasattr(f, "read"):
        contents = f.read()
    elif serializer is PROTOBUF and system.is_file(f):
        return _core.load_file(cls, f, mmap, threads)
    else:
        with system.open_raw(f, "r") as file:  # unlike the core, it heeds Ctrl-C on a silent pipe
            contents = file.read()
    message = _decode(cls, contents, serializer, path or "<stream>")
    return message, _core.external_tensors(message)


def _decode(cls: type[_M], contents: bytes, serializer: ProtoSerializer, name: str) -> _M:
    if not contents:  # what a failed export leaves, though textproto would read it
        return _core.decode_file(cls, b"", name)
    if serializer is not PROTOBUF:
        try:
            return serializer.deserialize_proto(contents, cls())
        except Exception as error:
            error.add_note(f"while reading {name!r} as {serializer.supported_format}")
            raise
    if not isinstance(contents, bytes):
        raise TypeError(f"the file gave {type(contents).__name__}, not bytes: open it with 'rb'")
    return _core.decode_file(cls, contents, name)


def save_message(message: _core.Message, f: File, format: str | None = None) -> int:
    """Saves any message as one file, and returns its size."""
    path = _path_of(f)
    serializer = _serializer_for(path, format)
    contents = message if serializer is PROTOBUF else _serialize(serializer, message)
    if path is not None and not hasattr(f, "write"):
        check_output(path, message)
    with CleanTermination(), _Output(f) as write:
        return _core.write_file(contents, path, write, progress.listener.get())


def check_output(path: str | os.PathLike[str], message: _core.Message | None = None) -> None:
    """Raises ValidationError if the output would replace a model's weights, or wrongly a model.

    Only a `message` that is a model may replace one. None stands for any other kind of file.
    """
    path = os.fspath(path)
    command.refuse_to_replace_side_input(path)
    serializer = _serializer_for(path, None)
    _core.check_output(message, path, _other_models(path, serializer))
    if serializer is PROTOBUF or isinstance(message, ModelProto) or not system.is_file(path):
        return
    if _load_structure(path, serializer.supported_format, b"=>", b"graph").HasField("graph"):
        raise _core.ValidationError(
            f"{path!r} is a model, which only a model may replace: write to another file"
        )


def require_relative(location: str) -> None:
    """Raises ValueError for an absolute location."""
    if os.path.isabs(location):
        raise ValueError(f"location must be relative to the model's folder, not {location!r}")


class _Pin:
    """Tells whether another file has taken the place of the one at a path."""

    def __init__(self, f: File) -> None:
        self._path = f if not hasattr(f, "read") and system.is_file(f) else None
        if self._path is not None:
            self._status, self._release = system.hold_identity(self._path)

    def __enter__(self) -> _Pin:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._path is not None:
            self._release()

    def was_replaced(self) -> bool:
        return self._path is not None and not os.path.samestat(self._status, os.stat(self._path))


def _path_of(f: File) -> str | None:
    if isinstance(f, str | bytes | os.PathLike):
        return os.fsdecode(f)
    if not hasattr(f, "read") and not hasattr(f, "write"):
        raise TypeError(f"expected a path or a binary file object, got {type(f).__name__}")
    # The name may also be a descriptor or a label.
    name = getattr(f, "name", None)
    named = isinstance(name, str | bytes | os.PathLike) and name not in ("", "<stdin>", "<stdout>")
    return os.fsdecode(f.name) if named else None


def _serializer_for(path: str | None, format: str | None) -> ProtoSerializer:
    if format is None and path is not None:
        format = registry.get_format_from_file_extension(os.path.splitext(path)[1])
    return registry.get(format or "protobuf")


def _serialize(serializer: ProtoSerializer, message: _core.Message) -> bytes:
    contents = serializer.serialize_proto(message)
    return contents.encode() if isinstance(contents, str) else bytes(contents)


def _byte_count(size: float) -> int:
    """As the core takes it. People write sizes as `2e9`, and no limit as `math.inf`."""
    return int(max(0, min(size, sys.maxsize)))


def _other_models(output: str, serializer: ProtoSerializer) -> _core._OtherModels:
    """Tells the core of the models that it cannot find, or cannot read, by itself."""

    def load(path: str) -> ModelProto:
        own = serializer if path == output else _serializer_for(path, None)
        format = own.supported_format
        words = (b"location",) if format == "onnxtxt" else (b"external_data", b"externalData")
        return _load_structure(path, format, *words)

    return registry._extensions(), load, command.inputs.get() or ()


def _load_structure(path: str, format: str, *words: bytes) -> ModelProto:
    """The model without its external data. Empty if it is none, or is text with none of `words`."""
    try:
        if format in TEXT_EXTENSIONS and not _mentions(path, words):
            return ModelProto()  # spares parsing a data set that happens to be JSON
        return load_message(ModelProto, path, format, mmap=True)
    except (OSError, MemoryError):
        raise
    except Exception:  # each format has its own errors
        return ModelProto()


def _mentions(path: str, words: tuple[bytes, ...]) -> bool:
    overlap, text = max(map(len, words)), b""
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            text = text[-overlap:] + block
            if any(word in text for word in words):
                return True
    return False


class _Output:
    """Gives the function that takes the bytes for `f`, or None if the core is to open the path."""

    def __init__(self, f: File) -> None:
        if isinstance(f, io.TextIOBase):
            raise TypeError("every format is saved as bytes: open the file with 'wb'")
        self._file = f
        # Unlike the core, Python heeds signals while a pipe is full or has no reader.
        self._pipe = None
        if not hasattr(f, "write") and system.is_pipe(f):
            self._pipe = system.open_raw(f, "w")

    def __enter__(self) -> Callable[[memoryview], None] | None:
        return self._write if self._pipe or hasattr(self._file, "write") else None

    def __exit__(self, *exception: object) -> None:
        if self._pipe:
            self._pipe.close()

    def _write(self, piece: memoryview) -> None:
        file: Any = self._pipe or self._file
        while piece:
            try:
                count: int | None = file.write(piece)
            except OSError as error:
                if self._pipe and system.is_broken_pipe(error):
                    raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
                raise
            if count is None and not isinstance(file, io.RawIOBase):
                return  # a home-made writer that takes everything and says nothing
            if not count:
                raise BlockingIOError(errno.EAGAIN, "the file object takes no more bytes")
            piece = piece[count:]
