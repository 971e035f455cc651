"""Finding and reading the bytes of external tensors."""

from __future__ import annotations

import os

from zonnx import _core
from zonnx._storage import command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self

    from _typeshed import StrOrBytesPath

    from zonnx._messages import ModelProto, TensorProto


class DataFolder(str):
    """A `base_dir` that also says whether links among its data files are trusted."""

    trust_links: bool
    model_path: str | None = None

    def __new__(cls, path: StrOrBytesPath, trust_links: bool = False) -> Self:
        folder = super().__new__(cls, os.fsdecode(path))
        folder.trust_links = trust_links or command.trust_links.get()
        if isinstance(path, DataFolder):
            folder.trust_links |= path.trust_links
            folder.model_path = path.model_path
        return folder


class ModelFolder(DataFolder):
    """The folder of a model's file. It also reaches the data of a model whose file is a link."""

    def __new__(cls, model_path: StrOrBytesPath, trust_links: bool = False) -> Self:
        path = os.fsdecode(model_path)
        if not os.path.isabs(path):
            path = os.path.join(os.getcwd(), path)  # abspath would resolve ".." before links
        folder = super().__new__(cls, os.path.dirname(path), trust_links)
        folder.model_path = path
        return folder

    def __getnewargs__(self) -> tuple[str]:
        return (self.model_path or "",)


def read_external(
    tensor: TensorProto, base_dir: StrOrBytesPath, *, mmap: bool = False
) -> memoryview:
    """The bytes of an external tensor, which is left as it is."""
    return _core.read_external([tensor], base_dir, mmap, 0)[0]


def origins_in(message: _core.Message) -> tuple[_core._Origin | None, ...]:
    """The folders of its unloaded tensors. Equal messages hold other weights where these differ."""
    return tuple(map(_core.origin_of, _core.external_tensors(message)))


def embed_external(model: ModelProto, base_dir: StrOrBytesPath, *, mmap: bool = False) -> int:
    """Makes all external tensors ordinary ones, or none if it raises. Returns their number."""
    if tensors := _core.external_tensors(model):
        _core.embed_external(tensors, base_dir, mmap, 0)
    return len(tensors)
