"""The model has 256 weights of 4 MiB, and its files are in the page cache. The bare read fills huge
pages from one thread per core and parses nothing. The plain write is one `write` of all the bytes.
No save waits for the disk. onnx cannot map a file, so it loads as usual in the mapped rows.

A load is all the kernel's work of clearing pages and copying into them. Its ratio therefore follows
onnx's time, which varies from run to run with the cost of page faults.
"""

import copy
import mmap
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import onnx

import zonnx
from benchmarks.harness import MB, Better, Row, Under, Unit, Within, best_times, peak_memory
from benchmarks.synthetic import LIBRARIES, heavy_model

_READ_CHUNK = 16 * 2**20


def _bare_read(path: Path) -> mmap.mmap:
    size = path.stat().st_size
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_HUGEPAGE)
    view = memoryview(memory)
    with path.open("rb") as file, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        counts = threads.map(
            lambda start: os.preadv(file.fileno(), [view[start : start + _READ_CHUNK]], start),
            range(0, size, _READ_CHUNK),
        )
        assert sum(counts) == size
    return memory


def _loading(work: str, path: Path, data: Path, *goals: Better) -> Iterator[Row]:
    loads = {name: partial(library.load, path) for name, library in LIBRARIES.items()}
    times = best_times({**loads, "a bare read": partial(_bare_read, data)})
    yield Row(work, times, [*goals, Within(1.3, "a bare read")], headline=path == data)
    peaks = peak_memory({x: (f"import {x}", f"m = {x}.load({str(path)!r})") for x in LIBRARIES})
    peaks["the file"] = data.stat().st_size
    yield Row(f"{work}: peak memory", peaks, [Within(1.1, "the file")], Unit.BYTES)


def _touch_every_page(library: ModuleType, path: Path, **options: Any) -> Any:
    model = library.load(path, **options)
    for tensor in model.graph.initializer:
        library.numpy_helper.to_array(tensor).view("u1").ravel()[:: mmap.PAGESIZE].sum()
    return model


def _mapping(work: str, path: Path, *, headline: bool = False) -> Iterator[Row]:
    loads = {"zonnx": partial(zonnx.load, path, mmap=True), "onnx": partial(onnx.load, path)}
    yield Row(work, best_times(loads, rounds=3), [Better(300)], headline=headline)
    programs = {
        "zonnx": ("import zonnx", f"m = zonnx.load({str(path)!r}, mmap=True)"),
        "onnx": ("import onnx", f"m = onnx.load({str(path)!r})"),
    }
    yield Row(f"{work}: peak memory", peak_memory(programs), [Under(20 * MB)], Unit.BYTES)
    touches = {
        "zonnx": partial(_touch_every_page, zonnx, path, mmap=True),
        "onnx": partial(_touch_every_page, onnx, path),
    }
    yield Row(f"{work}, and touch every page", best_times(touches, rounds=3))


def _saving_and_copying(path: Path) -> Iterator[Row]:
    models = {name: library.load(path) for name, library in LIBRARIES.items()}
    target = path.with_name("saved.onnx")
    saves = {name: partial(LIBRARIES[name].save, model, target) for name, model in models.items()}
    saves["a plain write"] = partial(target.write_bytes, path.read_bytes())
    times = best_times(saves, reset=partial(target.unlink, missing_ok=True))
    target.unlink()
    yield Row(
        "save 1 GiB to a new file", times, [Better(4), Within(1.3, "a plain write")], headline=True
    )
    copies = {name: partial(copy.deepcopy, model) for name, model in models.items()}
    yield Row("deepcopy 1 GiB", best_times(copies), [Better(50)], headline=True)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        single, external, data = (Path(folder, x) for x in ("one.onnx", "two.onnx", "two.data"))
        zonnx.save(heavy_model(), single)
        zonnx.save(zonnx.load(single), external, save_as_external_data=True, location=data.name)
        os.sync()  # Write-back would otherwise run during the first rows.
        yield from _loading("load 1 GiB", single, single, Better(8))
        yield from _loading("load 1 GiB of external data", external, data)
        yield from _mapping("map 1 GiB", single, headline=True)
        yield from _mapping("map 1 GiB of external data", external)
        yield from _saving_and_copying(single)
