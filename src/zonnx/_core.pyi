"""The extension, from cpp/python."""

from collections.abc import Callable, Container, Iterable, MutableMapping
from typing import Any, Literal, TypeVar

from _typeshed import ReadableBuffer, StrOrBytesPath
from numpy.typing import NDArray

from zonnx._messages import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto
from zonnx._messages._base import Message as Message
from zonnx._messages._base import RepeatedCompositeContainer as RepeatedCompositeContainer
from zonnx._messages._base import RepeatedScalarContainer as RepeatedScalarContainer

MAX_DEPTH: int
message_types: dict[str, type[Message]]

class BytesWithOrigins(bytes): ...
class Error(Exception): ...
class DecodeError(Error): ...
class EncodeError(Error): ...

class ValidationError(Exception):
    code: str | None

class SchemaError(Exception): ...

def payload(message: Message, field: str, /) -> memoryview:
    """The little-endian bytes of a bytes or number-list field. Large ones are not copied."""

def payload_size(message: Message, field: str, /) -> int: ...

# Signatures. Each tuple has the members of its struct in zonnx/ops.h, in order.

_Parameter = tuple[str, str, int, bool, int, int]
_Attribute = tuple[str, int, bool, bytes]
_Constraint = tuple[str, tuple[str, ...]]
_Numbers = tuple[int, ...]
_Traits = tuple[_Numbers, bool, bool, bool, int, _Numbers, _Numbers, bool, bool]
_Signature = tuple[
    str,
    str,
    int,
    tuple[_Parameter, ...],
    tuple[_Parameter, ...],
    tuple[_Attribute, ...],
    tuple[_Constraint, ...],
    _Traits,
]
_Address = int

def all_signatures() -> tuple[tuple[_Address, _Signature], ...]: ...
def vendor_signatures() -> tuple[tuple[_Address, _Signature], ...]: ...
def signature_history(name: str, domain: str, /) -> tuple[tuple[_Address, _Signature], ...]: ...
def register_signature(signature: _Signature, /) -> _Address: ...
def deregister_signature(name: str, since_version: int, domain: str, /) -> None: ...
def opset_ranges() -> dict[str, tuple[int, int]]: ...
def set_opset_range(domain: str, first: int, last: int, /) -> None: ...

# The checker. A problem has the fields of zonnx.checker.Problem.

_Problem = tuple[str, tuple[str, ...], str, int | None, str, str, str]

def model_problems(
    model: ModelProto,
    folder: StrOrBytesPath | None,
    skip_opset_compatibility: bool,
    custom_domains: bool,
    data_files: bool,
    vendor_operators: bool = False,
    /,
) -> list[_Problem]: ...
def part_problems(part: Message, ir_version: int, opsets: dict[str, int], /) -> list[_Problem]: ...

# Files. A `folder` is a path or a DataFolder, and 0 `threads` chooses by the processors at hand.

_M = TypeVar("_M", bound=Message)
_Write = Callable[[memoryview], object]
_Progress = Callable[[int, int], object]
# A folder, the path of its model if that is known, and whether links are trusted.
_Origin = tuple[str, str, bool, tuple[int, int, int]]
# The members of OtherModels, in proto/data_census.h.
_OtherModels = tuple[Iterable[str], Callable[[str], ModelProto], Iterable[str]]

def load_file(
    cls: type[_M], path: StrOrBytesPath, map: bool, threads: int, /
) -> tuple[_M, list[TensorProto]]:
    """The message and its external tensors."""

def decode_file(cls: type[_M], contents: bytes, name: StrOrBytesPath, /) -> _M: ...
def list_tensors(
    model: ModelProto, /
) -> list[tuple[TensorProto, Literal["initializer", "attribute", "other"]]]: ...
def read_external(
    tensors: Iterable[TensorProto], folder: StrOrBytesPath, map: bool, threads: int, /
) -> list[memoryview]: ...
def embed_external(
    tensors: Iterable[TensorProto], folder: StrOrBytesPath, map: bool, threads: int, /
) -> None: ...
def data_file(tensor: TensorProto, folder: StrOrBytesPath, /) -> str:
    """The real path of the file that an external tensor would be read from."""

def external_tensors(message: Message, /) -> list[TensorProto]:
    """Those of a model or of any part of one, or the message itself if it is one."""

def record_origins(tensors: list[TensorProto], folder: StrOrBytesPath | _Origin | None, /) -> None:
    """Makes external tensors remember their files for later saves.

    Without a folder, they remember only that their locations came with the model.
    """

def origin_of(tensor: TensorProto, /) -> _Origin | None: ...
def is_mapped(device: int, number: int, /) -> bool:
    """Whether some weight lies in a map of this file. Not on Windows."""

def move_maps(device: int, number: int, copy: int, /) -> None:
    """Makes the maps of this file show the one that is open as `copy`. Not on Windows."""

def write_external(model: ModelProto, folder: StrOrBytesPath, /) -> None: ...
def path_to_append_to(tensor: TensorProto, folder: StrOrBytesPath, /) -> str: ...
def erf(source: NDArray[Any], target: NDArray[Any], /) -> None:
    """Both are contiguous, and float32 or float64. They may be the same array."""

def to_float16(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def to_bfloat16(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def from_float16(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def from_bfloat16(source: NDArray[Any], target: NDArray[Any], /) -> None: ...
def pack_nibbles(codes: NDArray[Any], packed: NDArray[Any], /) -> None: ...
def unpack_nibbles(packed: NDArray[Any], codes: NDArray[Any], /) -> None: ...
def histogram(values: NDArray[Any], low: float, high: float, counts: NDArray[Any], /) -> None:
    """Adds float32 values to int64 counts. The outer bins take what is outside, and none NaN."""

def search_scales(
    weights: NDArray[Any],
    importance: NDArray[Any],
    block: int,
    top_code: int,
    step_counts: NDArray[Any],
    scales: NDArray[Any],
    zero_points: NDArray[Any],
    /,
) -> None:
    """Fills in the last two, for the least squared error with each row weighed by `importance`."""

def round_blocks(
    weights: NDArray[Any],
    scales: NDArray[Any],
    zero_points: NDArray[Any],
    block: int,
    lowest_code: int,
    top_code: int,
    codes: NDArray[Any],
    /,
) -> None: ...
def round_in_turn(
    weights: NDArray[Any],
    scales: NDArray[Any],
    zero_points: NDArray[Any],
    top_code: int,
    shares: NDArray[Any],
    errors: NDArray[Any],
    codes: NDArray[Any],
    /,
) -> None:
    """Rounds row k after adding `errors[k]`, and `shares[k, j]` of the error of each row j < k.

    Afterwards `errors` holds the weights less what their codes stand for.
    """

def restore_blocks(
    codes: NDArray[Any],
    scales: NDArray[Any],
    zero_points: NDArray[Any],
    columns: int,
    block_shape: tuple[int, int],
    target: NDArray[Any],
    /,
) -> None: ...
def array_allocator(limit: int, make_room: Callable[[int], Any], /) -> object:
    """Past `limit` bytes, large arrays get a writable buffer of zeros from `make_room(size)`."""

def swap_array_allocator(allocator: object, /) -> object:
    """Has NumPy use it in the current context, and returns the one that it used before."""

def portable_name(name: bytes, /) -> str: ...
def lend_raw_data(tensor: TensorProto, lender: ReadableBuffer, /) -> None:
    """Shares memory that must not change while the tensor, or a copy of it, holds it."""

def check_output(message: Message | None, path: StrOrBytesPath, others: _OtherModels, /) -> None:
    """Raises ValidationError if the message, or some other kind of file, may not replace `path`."""

def replace_file(source: StrOrBytesPath, target: StrOrBytesPath, /) -> None:
    """As `os.replace`, but also on Windows while the target is mapped."""

def processor_count() -> int:
    """The processors that this process may keep busy, by its affinity and its CPU quota."""

def stage_file(path: StrOrBytesPath, /) -> tuple[str, str]:
    """Makes an empty file to be renamed over `path`. Returns its name and the one to give it.

    They are the same for a pipe, a device or an empty file, which are written directly.
    """

def write_file(
    contents: Message | bytes,
    path: StrOrBytesPath | None,
    write: _Write | None,
    progress: _Progress | None,
    /,
) -> int:
    """Hands the bytes to `write` if there is one, or else writes `path`. Returns their number."""

def save_model(
    model: ModelProto,
    path: StrOrBytesPath,
    write: _Write | None,
    options: tuple[bool | None, bytes, bool, int, bool, int, int, _Progress | None, bool],
    encode: Callable[[ModelProto], bytes] | None,
    others: _OtherModels,
    /,
) -> tuple[int, list[str]]:
    """Like write_file, with data files and warnings. `options` are SaveOptions of zonnx/io.h."""

# Edits of messages that need no IR.

def subgraphs_of(body: GraphProto | FunctionProto, /) -> list[GraphProto]:
    """The graphs inside a graph or function, at every depth, each before those inside it."""

def rename_values(graphs: list[GraphProto], new_names: dict[str, str], /) -> None:
    """Renames values wherever these graphs mention them, but not in their subgraphs."""

def splice_calls(
    roots: Iterable[GraphProto | FunctionProto],
    body_for: Callable[[NodeProto], FunctionProto | None],
    max_nodes: int,
    max_call_depth: int,
    max_nesting: int,
    /,
) -> int:
    """Replaces each node, at any depth, by a copy of its body. Returns how many nodes it made.

    A body has no references to attributes, and its outputs are distinct results of its nodes.
    `body_for` is asked once for all the calls that are alike. If it gives None, all the nodes of
    that operator stay. Past `max_nodes` the work stops, and leaves the roots in pieces.
    """

# Loops over the IR, which `zonnx._graph.loops` describes.

def use_graph_classes(blank_node: object, blank_value: object, /) -> None: ...
def make_nodes(
    protos: Iterable[NodeProto],
    graph: object,
    defined: MutableMapping[str, Any],
    opsets: dict[str, int],
    /,
) -> tuple[list[Any], list[Any]]: ...
def declare_results(
    infos: Iterable[Any],
    defined: MutableMapping[str, Any],
    shared_type: Callable[[bytes], object],
    own_type: Callable[[Any], object],
    /,
) -> list[Any]: ...
def annotate_nodes(
    nodes: Iterable[object],
    graph: object,
    proto_of: Callable[[Any], object],
    enter: Callable[[Any], object],
    stale: Container[Any] | None,
    redeclare: Callable[[Any], object],
    /,
) -> None: ...
def type_nodes(
    nodes: Iterable[object],
    known: dict[Any, Any],
    infer: Callable[[Any, Any], object],
    merge: Callable[[Any, Any, Any], object],
    /,
) -> None: ...
