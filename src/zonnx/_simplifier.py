"""`zonnx.simplify`."""

from collections.abc import Iterable

from zonnx import checker
from zonnx._graph.exporter import to_proto
from zonnx._graph.importer import from_proto
from zonnx._inference.input_shapes import InputShapes, set_input_shapes
from zonnx._messages import ModelProto
from zonnx._messages.foreign import accepts_onnx
from zonnx.passes._rules import Pass
from zonnx.passes._simplify import simplify_in_place


@accepts_onnx
def simplify(
    model: ModelProto,
    *,
    input_shapes: InputShapes | None = None,
    skip: Iterable[str] = (),
    passes: Iterable[Pass] = (),
    max_growth: int | None = None,
) -> ModelProto:
    """A model with fewer nodes and the same results, which shares the weights that stay the same.

    Args:
        model: A valid model, or else the checker's ValidationError is raised. It is not changed.
        input_shapes: Shapes to fix for some inputs, as for `infer_shapes`.
        skip: The names of passes to leave out.
        passes: More passes, which run in each round after the built-in ones.
        max_growth: How many bytes of constants folding may add. By default 16 KiB, and a twentieth
            of the weights.
    """
    checker.check_model(model)
    simplified = from_proto(model)
    if input_shapes:
        set_input_shapes(simplified.graph, input_shapes)
    simplify_in_place(simplified, skip=skip, passes=passes, max_growth=max_growth)
    return to_proto(simplified)
