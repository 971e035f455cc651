"""Finding and reading the bytes of external tensors."""

from __future__ import annotations

import os

from zonnx import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import StrOrBytesPath

    from zonnx._messages import ModelProto, TensorProto


class ModelFolder(str):
    """The folder of a model's data files, for use wherever a `base_dir` is taken.

    Unlike the plain folder, it reaches the data of a model that is a link into a cache.
    """

    model_path: str

    def __new__(cls, model_path: StrOrBytesPath) -> ModelFolder:
        path = os.fsdecode(model_path)
        if not os.path.isabs(path):
            path = os.path.join(os.getcwd(), path)  # abspath would resolve ".." before links
        folder = super().__new__(cls, os.path.dirname(path))
        folder.model_path = path
        return folder

    def __getnewargs__(self) -> tuple[str]:
        return (self.model_path,)


def read_external(
    tensor: TensorProto, base_dir: StrOrBytesPath, *, mmap: bool = False
) -> memoryview:
    """The bytes of an external tensor, which is left as it is."""
    return _core.read_external([tensor], base_dir, mmap, 0)[0]


def embed_external(
    model: ModelProto, base_dir: StrOrBytesPath, *, mmap: bool = False, threads: int = 0
) -> int:
    """Makes all external tensors ordinary ones, or none if it raises. Returns their number."""
    if tensors := [tensor for tensor, _ in _core.list_tensors(model, True)]:
        _core.embed_external(tensors, base_dir, mmap, threads)
    return len(tensors)
