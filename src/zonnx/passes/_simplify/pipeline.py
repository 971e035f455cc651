"""The simplifier's pipeline."""

from collections.abc import Iterable

from zonnx._graph.graph import Model
from zonnx._text.spelling import nearest
from zonnx.passes._failing_branches import hide_failures, inline_failing_calls
from zonnx.passes._gradients import is_gradient
from zonnx.passes._runner import Pass, Runner, Trace, name_of
from zonnx.passes._simplify.attention.fusion import fuse_attention
from zonnx.passes._simplify.fold_constants import ConstantFolding, default_max_growth
from zonnx.passes._simplify.fuse_elementwise import fuse_elementwise
from zonnx.passes._simplify.fuse_gelu import fuse_gelu
from zonnx.passes._simplify.fuse_indexing import fuse_indexing
from zonnx.passes._simplify.fuse_linear import fuse_linear
from zonnx.passes._simplify.fuse_normalization import fuse_normalization
from zonnx.passes._simplify.fuse_residuals import fuse_residuals
from zonnx.passes._simplify.fuse_rotary import fuse_rotary
from zonnx.passes._simplify.fuse_slices import fuse_slices
from zonnx.passes._simplify.fuse_swish import fuse_swish
from zonnx.passes._simplify.inline_branches import inline_branches
from zonnx.passes._simplify.join_sizes import join_sizes
from zonnx.passes._simplify.lift_constants import lift_constants
from zonnx.passes._simplify.merge_chains import merge_chains
from zonnx.passes._simplify.merge_duplicates import merge_duplicates
from zonnx.passes._simplify.move_transposes import move_transposes
from zonnx.passes._simplify.remove_dead_code import remove_dead_code
from zonnx.passes._simplify.remove_no_ops import remove_no_ops
from zonnx.passes._simplify.resolve_sequences import resolve_sequences
from zonnx.passes._simplify.resolve_shapes import resolve_shapes
from zonnx.passes._simplify.share_weights import share_weights


def pipeline(max_growth: int = 0) -> list[Pass]:
    """The built-in passes, in order. Folding may add `max_growth` bytes in all."""
    return [
        # First what is known before the model runs.
        ConstantFolding(max_growth),
        inline_branches,
        join_sizes,
        resolve_shapes,
        remove_no_ops,
        resolve_sequences,
        merge_chains,
        # Then what is there twice. Fusions need that gone, to see that a value has one reader.
        lift_constants,
        share_weights,
        merge_duplicates,
        # Patterns of many nodes go before those of two, which could take a node out of them.
        fuse_normalization,
        fuse_gelu,
        fuse_swish,
        fuse_rotary,
        fuse_attention,
        move_transposes,
        fuse_linear,
        fuse_elementwise,
        fuse_slices,
        fuse_indexing,
        fuse_residuals,
        remove_dead_code,
    ]


def simplify_in_place(
    model: Model,
    *,
    skip: Iterable[str] = (),
    passes: Iterable[Pass] = (),
    max_growth: int | None = None,
    trace: Trace | None = None,
) -> None:
    """Runs the pipeline, and then `passes`, until nothing changes."""
    if model.source.training_info:
        raise ValueError("a model with training_info cannot be simplified: its weights change")
    for node in model.walk():
        if is_gradient(node):
            raise ValueError(f"{node} names values in its attributes, which simplifying would lose")
    growth = default_max_growth(model) if max_growth is None else max_growth
    chosen = _without(skip, [*pipeline(growth), *passes])
    runner = Runner(model, trace)
    # Most constants are repeats of a few, and these need no types to go.
    for pass_ in chosen:
        if pass_ in (lift_constants, share_weights):
            runner.once(pass_)
    runner.until_settled(chosen)
    while runner.once(inline_failing_calls):
        runner.until_settled(chosen)
    hide_failures(model)


def _without(skip: Iterable[str], passes: list[Pass]) -> list[Pass]:
    skipped = {skip} if isinstance(skip, str) else set(skip)
    names = list(map(name_of, passes))
    for name in sorted(skipped - set(names)):
        hint = f" (did you mean {near}?)" if (near := nearest(name, names)) else ""
        known = ", ".join(names)
        raise ValueError(f"there is no pass {name!r}{hint}: the passes are {known}")
    return [run for run, name in zip(passes, names, strict=True) if name not in skipped]
