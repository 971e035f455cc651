"""Other sizes for a model's inputs and outputs."""

from typing import Any

from zonnx._graph.importer import opened
from zonnx._graph.nesting import has_subgraphs
from zonnx._messages import ModelProto
from zonnx._messages.foreign import accepts_onnx
from zonnx._storage.files import ModelOrPath, as_model
from zonnx._storage.system import releases_maps
from zonnx.passes._edit.update_dims import update_dims
from zonnx.passes._failing_branches import with_failures_hidden

__all__ = ["update_inputs_outputs_dims"]


@accepts_onnx
@releases_maps
def update_inputs_outputs_dims(
    model: ModelOrPath, input_dims: dict[str, list[Any]], output_dims: dict[str, list[Any]]
) -> ModelProto:
    """Redeclares sizes in place, and returns the model. If it raises, nothing has changed.

    A string names a size, and a negative number names it `NAME_AXIS`. Any other number fixes it,
    unless it is already fixed at another. Declarations further in that no longer hold are updated
    or dropped.

    Args:
        model: A model, or a path to load one from. The file is not changed.
        input_dims: For some inputs, the sizes of their first axes.
        output_dims: The same for outputs.
    """
    model = as_model(model)
    with opened(model) as typed:
        update_dims(typed.graph, input_dims, output_dims)
        may_branch = has_subgraphs(typed)
    if may_branch and (loadable := with_failures_hidden(model)) is not model:
        model.CopyFrom(loadable)
    return model
