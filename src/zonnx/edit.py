"""One-line changes to what a model takes and gives. See docs/editing.md.

Each function takes a model or its path, and returns a new model that shares the weights. An unknown
name, a clash or an impossible edit raises ValueError.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from zonnx._graph.graph import Model
from zonnx._messages import ModelProto
from zonnx._messages.foreign import accepts_onnx
from zonnx._runtime.samples import SampleSource
from zonnx._storage.element_types import ElementLike, ElementType
from zonnx._storage.files import ModelOrPath, as_model
from zonnx._storage.system import releases_maps
from zonnx.compose import merge_models
from zonnx.passes._compose.merge_models import evident_connections, in_common_versions
from zonnx.passes._edit import heads, images, metadata, ports, renaming
from zonnx.passes._edit.batch.freeing import BatchAxes, with_dynamic_batch
from zonnx.passes._edit.batch.tracing import BatchError
from zonnx.passes._edit.editing import edited, names_in_list
from zonnx.passes._mend import mended

__all__ = [
    "BatchError",
    "add_outputs",
    "argmax",
    "drop_outputs",
    "dynamic_batch",
    "fill_inputs",
    "l2_normalize",
    "mean_pool",
    "merge",
    "preprocess_images",
    "relayout",
    "rename",
    "retype",
    "set_metadata",
    "softmax",
    "strip",
]


@accepts_onnx
@releases_maps
def dynamic_batch(
    model: ModelOrPath,
    inputs: BatchAxes = None,
    *,
    name: str = "batch",
    samples: SampleSource | None = None,
) -> ModelProto:
    """Frees a fixed batch size: for N samples, the result gives what N runs give, stacked.

    The result is compared with such runs before it is returned. Local functions are inlined, and a
    model older than opset 13 is converted to that.

    Args:
        model: A model or its path, exported with any number of samples.
        inputs: The axis of the samples for each input that has them, or just those inputs' names if
            it is their first. All samples share the other inputs. By default the batch is the first
            axis of the first input with several elements, or the one that a recurrent layer takes
            for it, and any other input has it on an axis of that size. An axis that you name may
            be declared open, if the model works with one sample there.
        name: What the new size is called.
        samples: Two or more inputs of the original, as for `zonnx.quantize`, to compare on in
            place of invented ones.

    Raises:
        BatchError: The samples mix, or it cannot be told. It names the node.
    """
    return with_dynamic_batch(mended(model), inputs, name, samples)


@accepts_onnx
@releases_maps
def rename(
    model: ModelOrPath,
    names: Mapping[str, str] | None = None,
    *,
    values: Mapping[str, str] | None = None,
    sizes: Mapping[str, str] | None = None,
) -> ModelProto:
    """Gives inputs, outputs, inner values or sizes other names, all at once.

    Args:
        model: A model or its path.
        names: The new name for each old one, such as `{"input.1": "ids", "s0": "batch"}`. A size
            is renamed inside expressions too.
        values: The same for values alone, where a size has the same name.
        sizes: The same for sizes alone.
    """
    model = as_model(model)
    of_values, of_sizes = renaming.split_names(model, names or {})
    of_values |= values or {}
    result = edited(
        model, lambda typed: renaming.rename_values(typed.graph, of_values), affects_sizes=False
    )
    renaming.rename_sizes(result, of_sizes | dict(sizes or {}))
    return result


@accepts_onnx
@releases_maps
def add_outputs(model: ModelOrPath, names: str | Iterable[str]) -> ModelProto:
    """Also returns these values of the main graph, each declared with its inferred type."""
    return edited(model, lambda typed: ports.add_outputs(typed.graph, names_in_list(names)))


@accepts_onnx
@releases_maps
def drop_outputs(model: ModelOrPath, names: str | Iterable[str]) -> ModelProto:
    """Removes these outputs, with the nodes and weights that only they need. Inputs stay."""
    return edited(model, lambda typed: ports.drop_outputs(typed.graph, names_in_list(names)))


@accepts_onnx
@releases_maps
def fill_inputs(
    model: ModelOrPath, contents: Mapping[str, Any], *, like: str | None = None
) -> ModelProto:
    """Replaces inputs by constants, as in `fill_inputs(model, {"token_type_ids": 0})`.

    Args:
        model: A model or its path.
        contents: For each input, an array, or a number to fill its shape with. An open size is
            read from another input that has a size of the same name.
        like: The input from which open sizes are read instead, each on its own axis.
    """
    return edited(model, lambda typed: ports.fill_inputs(typed.graph, contents, like))


@accepts_onnx
@releases_maps
def retype(model: ModelOrPath, types: Mapping[str, ElementLike]) -> ModelProto:
    """Has inputs or outputs take or give other element types, as in `{"ids": "int32"}`.

    A type is a name, a NumPy dtype or a code of `TensorProto`. A Cast at the port converts it.
    """

    def change(typed: Model) -> None:
        for name, element in types.items():
            ports.retype(typed.graph, name, ElementType.of(element))

    return edited(model, change)


@accepts_onnx
@releases_maps
def relayout(model: ModelOrPath, name: str, current: str, wanted: str) -> ModelProto:
    """Has an input or output take or give its axes in another order.

    `current` and `wanted` have a letter for each axis, as "NHWC" and "NCHW" do. A Transpose at the
    port that this undoes is removed.
    """
    return edited(model, lambda typed: ports.relayout(typed.graph, name, current, wanted))


@accepts_onnx
@releases_maps
def preprocess_images(
    model: ModelOrPath,
    name: str | None = None,
    *,
    scale: float = 1 / 255,
    mean: float | Sequence[float] = 0,
    std: float | Sequence[float] = 1,
    swap_channels: bool = False,
    layout: str | None = None,
    model_layout: str | None = None,
) -> ModelProto:
    """Has an input take uint8 pixels, which become `(pixels * scale - mean) / std`.

    Args:
        model: A model or its path.
        name: The input, if there are several.
        scale: What the pixels are multiplied by first.
        mean: One number, or one for each channel in the model's order.
        std: The same.
        swap_channels: Whether red and blue come in the other order than the model's, as in OpenCV.
        layout: The order of the pixels' axes, such as "NHWC". By default, the model's.
        model_layout: The model's own order, if its sizes do not show where the channels are.
    """
    return edited(
        model,
        lambda typed: images.preprocess_images(
            typed.graph,
            name,
            scale=scale,
            mean=mean,
            std=std,
            swap_channels=swap_channels,
            layout=layout,
            model_layout=model_layout,
        ),
    )


@accepts_onnx
@releases_maps
def softmax(model: ModelOrPath, name: str | None = None, *, axis: int = -1) -> ModelProto:
    """Turns the output `name`, or the only one, into probabilities along an axis."""
    return edited(model, lambda typed: heads.softmax(typed.graph, name, axis))


@accepts_onnx
@releases_maps
def argmax(model: ModelOrPath, name: str | None = None, *, axis: int = -1) -> ModelProto:
    """Turns the output `name`, or the only one, into the index of its largest along an axis."""
    return edited(model, lambda typed: heads.argmax(typed.graph, name, axis))


@accepts_onnx
@releases_maps
def mean_pool(
    model: ModelOrPath, name: str | None = None, *, mask: str | None = None
) -> ModelProto:
    """Turns the output `name`, or the only one, into its mean over the tokens that are no padding.

    `mask` is the input that is 0 at the padding, and has the tokens on its last axis. By default it
    is the one with "mask" in its name. A row of nothing but padding gives zeros.
    """
    return edited(model, lambda typed: heads.mean_pool(typed.graph, name, mask))


@accepts_onnx
@releases_maps
def l2_normalize(model: ModelOrPath, name: str | None = None, *, axis: int = -1) -> ModelProto:
    """Scales the output `name`, or the only one, to a length of 1 along an axis. Zeros stay."""
    return edited(model, lambda typed: heads.l2_normalize(typed.graph, name, axis))


@accepts_onnx
@releases_maps
def merge(
    first: ModelOrPath,
    second: ModelOrPath,
    connect: Mapping[str, str] | Iterable[tuple[str, str]] | None = None,
    *,
    inputs: list[str] | None = None,
    outputs: list[str] | None = None,
    prefix1: str = "",
    prefix2: str = "",
) -> ModelProto:
    """Joins two models as `compose.merge_models` does, in the higher of their versions.

    Args:
        first: The model that runs first, or its path.
        second: The one that it feeds.
        connect: Outputs of `first`, each with the input of `second` that it feeds. By default,
            those of the same name, or else the only output and the only input.
        inputs: The inputs to keep, with their prefixes. By default, all that are not connected.
        outputs: The same for outputs.
        prefix1: A prefix for every name in `first`.
        prefix2: The same for `second`.

    Raises:
        version_converter.ConvertError: A node cannot be expressed in the higher opset.
    """
    first, second = as_model(first), as_model(second)
    if connect is None:
        connect = evident_connections(first.graph, second.graph)
    pairs = list(connect.items() if isinstance(connect, Mapping) else connect)
    first, second = in_common_versions(first, second)
    return merge_models(first, second, pairs, inputs, outputs, prefix1, prefix2)


@accepts_onnx
@releases_maps
def set_metadata(model: ModelOrPath, entries: Mapping[str, str | None]) -> ModelProto:
    """Sets entries of the model's metadata, and removes those whose value is None."""
    result = copy.deepcopy(as_model(model))
    metadata.set_metadata(result, entries)
    return result


@accepts_onnx
@releases_maps
def strip(model: ModelOrPath) -> ModelProto:
    """Removes all doc strings, and the exporter's stack traces, which have the author's paths."""
    result = copy.deepcopy(as_model(model))
    metadata.strip(result)
    return result
