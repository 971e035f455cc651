"""Infers the types and shapes of a model's values. See docs/shapes.md."""

import copy
import os
import warnings
from collections.abc import Mapping, Sequence

from zonnx._core import ValidationError
from zonnx._graph.importer import opened
from zonnx._graph.nesting import has_subgraphs
from zonnx._inference import fragments, models
from zonnx._inference.context import GraphInferencer, InferenceContext
from zonnx._inference.input_shapes import InputShapes
from zonnx._messages import (
    IR_VERSION,
    AttributeProto,
    FunctionProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
)
from zonnx._messages.foreign import accepts_onnx
from zonnx._signatures import OpSchema
from zonnx._storage import files
from zonnx._storage.external import ModelFolder, embed_external
from zonnx._storage.files import ModelOrPath
from zonnx._storage.system import releases_maps
from zonnx.ops._shapes import InferenceError

__all__ = [
    "GraphInferencer",
    "InferenceContext",
    "InferenceError",
    "infer_function_output_types",
    "infer_node_outputs",
    "infer_shapes",
    "infer_shapes_path",
]


@accepts_onnx
@releases_maps
def infer_shapes(
    model: ModelOrPath | bytes,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    symbolic: bool = False,
    input_shapes: InputShapes | None = None,
) -> ModelProto:
    """A copy of the model, sharing its weights, in which every value that can be is declared.

    Args:
        model: The model, of any size, or its path or its bytes.
        check_type: Raise InferenceError for an element type that an operator does not take.
        strict_mode: Raise InferenceError at a contradiction, instead of passing over that node.
        data_prop: Follow the elements of small tensors, such as shapes, through the nodes.
        symbolic: Write each size as a Python expression over the names of the inputs' sizes,
            instead of `unk__N`. It implies `data_prop`.
        input_shapes: Shapes for some inputs, by name. A size is a number, a name, or None to
            keep what is declared.

    Raises:
        ValueError: `input_shapes` does not fit the inputs, or the model cannot run at those sizes.
    """
    if isinstance(model, bytes):
        result = ModelProto.FromString(model)
    else:
        result = copy.deepcopy(files.as_model(model))
    return _annotated(result, None, check_type, strict_mode, data_prop, symbolic, input_shapes)


def _annotated(
    model: ModelProto,
    folder: str | None,
    check_type: bool,
    strict: bool,
    data_prop: bool,
    symbolic: bool,
    input_shapes: InputShapes | None,
) -> ModelProto:
    with opened(model, folder) as typed:
        models.annotate(
            typed,
            check_type=check_type,
            strict=strict,
            data_prop=data_prop,
            symbolic=symbolic,
            input_shapes=input_shapes,
        )
        # With onnx's own options, no node changes.
        if not ((symbolic or input_shapes) and has_subgraphs(typed)):
            return model
    from zonnx.passes._failing_branches import with_failures_hidden

    return with_failures_hidden(model, folder)


@releases_maps
def infer_shapes_path(
    model_path: str | os.PathLike[str],
    output_path: str | os.PathLike[str] = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
    *,
    symbolic: bool = False,
    input_shapes: InputShapes | None = None,
    trust_links: bool = False,
) -> None:
    """Like `infer_shapes`, from a file to `output_path`, or by default to the same file.

    External data stays where it is, and only small tensors are read from it. An output in another
    folder could not reach it, and so gets a data file of its own. `trust_links` is as for `load`.
    """
    for role, path in ("model", model_path), ("output", output_path):
        if not isinstance(path, str | bytes | os.PathLike):
            hint = ": for a ModelProto, use infer_shapes" if isinstance(path, ModelProto) else ""
            raise TypeError(f"the {role} path is a {type(path).__name__}, not a path{hint}")
    model = files.load_model(
        model_path, load_external_data=False, mmap=True, trust_links=trust_links
    )
    output_path, folder = os.fspath(output_path) or model_path, ModelFolder(model_path, trust_links)
    model = _annotated(model, folder, check_type, strict_mode, data_prop, symbolic, input_shapes)
    moves = os.path.realpath(ModelFolder(output_path)) != os.path.realpath(folder)
    takes_data = moves and _map_external_data(model, folder)
    files.save_model(model, output_path, save_as_external_data=takes_data or None)


def _map_external_data(model: ModelProto, folder: ModelFolder) -> bool:
    """Whether there is any. A model that came without its data files can still be inferred."""
    try:
        return embed_external(model, folder, mmap=True) > 0
    except (OSError, ValidationError) as error:
        warnings.warn(f"the output has no external data: {error}", stacklevel=3)
        return False


@accepts_onnx
def infer_node_outputs(
    schema: OpSchema,
    node: NodeProto,
    input_types: Mapping[str, TypeProto],
    input_data: Mapping[str, TensorProto] | None = None,
    input_sparse_data: Mapping[str, SparseTensorProto] | None = None,
    opset_imports: Sequence[OperatorSetIdProto] | None = None,
    ir_version: int = IR_VERSION,
) -> dict[str, TypeProto]:
    """The types of a node's outputs, by name.

    `input_types` has the node's inputs, and any values that its subgraphs read. ValidationError
    means that the node does not fit `schema`.
    """
    constants: dict[str, TensorProto | SparseTensorProto]
    constants = {**(input_data or {}), **(input_sparse_data or {})}
    return fragments.node_outputs(
        schema, node, input_types, constants, opset_imports or (), ir_version
    )


@accepts_onnx
def infer_function_output_types(
    function: FunctionProto, input_types: Sequence[TypeProto], attributes: Sequence[AttributeProto]
) -> list[TypeProto]:
    """The types of a function's outputs. An empty `TypeProto` stands for an omitted input."""
    return fragments.function_outputs(function, input_types, attributes)
