"""Inference from message to message."""

from zonnx._graph.collector import collector_paused
from zonnx._graph.graph import Model
from zonnx._graph.importer import view
from zonnx._inference.annotation import Annotator
from zonnx._inference.dim_names import ExpressionNames, PlainNames
from zonnx._inference.engine import Inference
from zonnx._inference.input_shapes import InputShapes, set_input_shapes
from zonnx._inference.policy import Policy, like_onnx
from zonnx._inference.signature_checks import TypeMismatch
from zonnx._messages import ModelProto
from zonnx.ops._shapes import InferenceError


def annotate(
    proto: ModelProto,
    data_folder: str | None = None,
    *,
    check_type: bool = False,
    strict: bool = False,
    data_prop: bool = False,
    symbolic: bool = False,
    input_shapes: InputShapes | None = None,
) -> tuple[Model, Inference]:
    """Declares in `proto` what can be inferred. Returns a typed view of it, and the engine."""
    if symbolic:
        policy = Policy(checks_types=check_type)
    else:
        policy = like_onnx(check_type=check_type, data_prop=data_prop)
    inference = Inference(policy, strict=strict, stops_at=(TypeMismatch,))
    with collector_paused():
        model = view(proto, data_folder)
        if input_shapes:
            set_input_shapes(model.graph, input_shapes)
        if strict:
            _require_element_types(model)
        inference.model(model)
        names = (ExpressionNames if symbolic else PlainNames)(model.graph)
        Annotator(names, overrules=symbolic).model_graph(model.graph)
    return model, inference


def _require_element_types(model: Model) -> None:
    for value in model.graph.inputs:
        is_tensor = value.info is not None and value.info.type.HasField("tensor_type")
        if is_tensor and value.element is None and value.initializer is None and value.consumers:
            raise InferenceError(
                f"{value.consumers[0]}: the input {value.name!r} has no element type"
            )
