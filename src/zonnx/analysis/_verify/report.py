"""`verify`, and what it finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from zonnx._graph.value import Value
from zonnx._messages.foreign import accepts_onnx
from zonnx._runtime.comparison import Rounding
from zonnx._runtime.errors import RUN_ERRORS, InputError
from zonnx._runtime.fidelity import Fidelity
from zonnx._runtime.random_inputs import Shapes, random_inputs
from zonnx._runtime.stepper import Backend
from zonnx._runtime.values import type_of
from zonnx._storage.files import ModelOrPath, as_model
from zonnx._storage.system import releases_maps
from zonnx.analysis._reproducer import Folder, check_unused
from zonnx.analysis._verify.backends import Trial
from zonnx.analysis._verify.reproducing import reproduce_divergence, reproduce_failure
from zonnx.analysis._verify.side_by_side import Outcome, SideBySide
from zonnx.analysis._verify.variants import FEW_ELEMENTS, steering_loops, variants

# Open sizes by axis, in the order in which they are tried. Large ones are for models whose strides
# need them, and unequal ones show a rewrite that takes one axis for another.
_PLAIN_SIZES = (2,), (5,), (2, 32), (32,), (64,)
_VARIED_SIZES = (3, 5, 4, 6), (5,), (3, 32, 64), (2,), (2, 32), (32,), (64,)


@dataclass(frozen=True)
class Divergence:
    """A value of the old model whose counterpart in the new one is something else."""

    value: str
    """Its name in the old model."""
    node: str | None
    """The node that gives it, or None for an input or a weight."""
    detail: str
    """How the two differ."""


@dataclass(frozen=True)
class Distance:
    """How far a value of the new model is from the old one's, in the run where that is farthest."""

    value: str
    """Its name in the old model."""
    operator: str | None
    """That of the node that gives it."""
    relative_error: float
    """The difference's norm over the old value's; for integers, the share that differ."""
    cosine: float | None
    """The cosine of the angle between the two, for floats that are not all zero."""


@dataclass(frozen=True)
class Verification:
    """What running two models on the same inputs showed. It is true if it `passed`."""

    passed: bool
    """Whether the new model ran, no output differs, and none is `unverified`."""
    outputs: dict[str, str | None]
    """For each output of the old model, how the new one's differs, or None if it does not."""
    unverified: dict[str, str]
    """The outputs that had no finite element in any run, each with what it had."""
    failure: str | None
    """Why the new model could not run on inputs on which the old one did."""
    first_divergence: Divergence | None
    """The first value to differ on the way to an output that does, or else the first of all."""
    compared: int
    """How many values of the main graph were compared, the outputs among them."""
    runs: int
    """On how many sets of inputs."""
    distances: tuple[Distance, ...]
    """For each output, and with `layers` for each value that was compared, in order."""
    untaken: tuple[str, ...]
    """The branches of the old model that no run took, where the evaluator ran it."""

    def __bool__(self) -> bool:
        return self.passed


@accepts_onnx
@releases_maps
def verify(
    old: ModelOrPath,
    new: ModelOrPath,
    *,
    inputs: Mapping[str, Any] | None = None,
    input_shapes: Shapes | None = None,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    backend: Backend = "evaluator",
    against: Backend | None = None,
    layers: bool = False,
    same_types: bool = False,
    reproducer: Folder | None = None,
) -> Verification:
    """Runs two models side by side, and compares their outputs and the values that they share.

    Floats agree if `|new - old| <= atol + rtol * |old|`, with NaN and infinities in the same
    places. Shapes and all other elements must be equal. Values of two element types are compared
    as numbers, at the lower precision. Random operators draw alike in both.

    Args:
        old: The model that is taken to be right, or its path.
        new: The model to check. Inputs and outputs are paired by name, and else by position.
        inputs: Values by the old model's names. By default they are invented: a plain set, and
            others of other sizes with both signs and padded masks.
        input_shapes: Sizes for invented inputs. Those that only `new` fixes are followed anyway.
        seed: Picks the invented values.
        rtol: By default, it follows the least precise float type in which `old` computes a value.
        atol: By default, `rtol` times the median magnitude of that value's elements.
        backend: What runs the models: "evaluator" or "onnxruntime", which is an extra.
        against: Another back end for `new`. Give one model twice to compare the back ends.
        layers: Whether to give `distances` for the inner values too.
        same_types: Whether the inputs and outputs must also agree in their element types.
        reproducer: A new folder. If the new model fails or diverges, it gets the smallest part that
            still does, as `model.onnx`, with its inputs and the old result in `test_data_set_0`.

    Raises:
        ValueError: The inputs do not fit or cannot be invented, or `old` cannot run on them.
        NotImplementedError: `old` has an unknown operator, or onnxruntime does not load it.
    """
    if inputs is not None and input_shapes:
        raise ValueError("input_shapes is for invented inputs, and cannot go with inputs")
    for name, bound in ("rtol", rtol), ("atol", atol):
        if bound is not None and not bound >= 0:
            raise ValueError(f"{name} must be 0 or more, not {bound}")
    if reproducer is not None:
        check_unused(reproducer)
    pair = SideBySide(
        as_model(old),
        as_model(new),
        Rounding(rtol, atol),
        measures_layers=layers,
        same_types=same_types,
    )
    trial = Trial(pair, backend, against or backend)
    fixed = pair.sizes_fixed_in_new()
    if inputs is None:
        outcomes = _on_invented_inputs(trial, _overlaid(fixed, input_shapes or {}), seed)
    else:
        _require_shapes({name: getattr(fed, "shape", ()) for name, fed in inputs.items()}, fixed)
        outcomes = [trial.run(inputs)]
    if reproducer is not None:
        if failed := next((outcome for outcome in outcomes if outcome.failure), None):
            reproduce_failure(trial, failed, reproducer)
        elif first := _first_to_diverge(outcomes):
            reproduce_divergence(trial, *first, reproducer)
    return _merged(outcomes, trial.untaken())


def _on_invented_inputs(trial: Trial, shapes: Shapes, seed: int) -> list[Outcome]:
    """A plain run, a varied one and its variants, and some at other sizes.

    A small input may lack a sign even so, and adds another.
    """
    outcomes: list[Outcome] = []
    errors: list[Exception] = []
    tried: set[tuple[object, ...]] = set()
    invented = partial(random_inputs, trial.pair.old, shapes=shapes, seed=seed)

    def runs(feeds: Mapping[str, Any]) -> bool:
        is_undecided = not any(outcome.consequential for outcome in outcomes)
        try:
            outcomes.append(trial.run(feeds, allows_noise=is_undecided))
        except (NotImplementedError, MemoryError):
            raise
        except RUN_ERRORS as error:
            errors.append(error)
            return False
        return True

    def run_at_first_fit(
        sizes: Sequence[Sequence[int]],
        *,
        varied: bool,
        mirrored: bool = False,
        distinct: bool = False,
    ) -> Sequence[int]:
        for size in sizes:
            feeds = invented(size=size, varied=varied, mirrored=mirrored, distinct=distinct)
            if (kind := (varied, mirrored, *map(type_of, feeds.values()))) not in tried:
                tried.add(kind)
                if runs(feeds):
                    return size
        return sizes[0]

    run_at_first_fit(_PLAIN_SIZES, varied=False)
    size = run_at_first_fit(_VARIED_SIZES, varied=True)
    if outcomes:
        for feeds in variants(
            trial.pair.old,
            trial.pair.inputs,
            outcomes[-1].feeds,
            seed,
            believes_declarations="onnxruntime" in trial.backends,
        ):
            runs(feeds)
    varied, mirrored = (
        _small_ones(invented(size=size, varied=True, mirrored=mirrored))
        for mirrored in (False, True)
    )
    if not all(map(np.array_equal, varied, mirrored)):
        run_at_first_fit([size], varied=True, mirrored=True)
    run_at_first_fit([(1, *(size[1:] or size))], varied=True)
    run_at_first_fit([size], varied=True, distinct=True)
    if steering_loops(trial.pair.old).isdisjoint(trial.pair.old.graph.inputs):
        run_at_first_fit([_odd_in_space(size)], varied=True)
    if trial.branches:  # which may be for a single token
        run_at_first_fit([(size[0], 1)], varied=True)
    if not outcomes:
        raise errors[0]
    return outcomes


def _odd_in_space(size: Sequence[int]) -> Sequence[int]:
    """Only where a stride leaves a remainder do the ways of padding and rounding differ."""
    batch, channels, *space = *size, size[-1], size[-1]
    return batch, channels, *(length | 1 for length in space)


def _small_ones(feeds: Mapping[str, Any]) -> list[Any]:
    return [
        fed for fed in feeds.values() if isinstance(fed, np.ndarray) and fed.size < FEW_ELEMENTS
    ]


def _merged(outcomes: list[Outcome], untaken: tuple[str, ...]) -> Verification:
    outputs = {
        name: next(filter(None, (outcome.outputs[name] for outcome in outcomes)), None)
        for name in outcomes[0].outputs
    }
    unverified = {
        name: contents
        for name, contents in outcomes[0].vacuous.items()
        if not outputs[name] and all(name in outcome.vacuous for outcome in outcomes)
    }
    failure = next(filter(None, (outcome.failure for outcome in outcomes)), None)
    return Verification(
        passed=not (failure or unverified or any(outputs.values())),
        outputs=outputs,
        unverified=unverified,
        failure=failure,
        first_divergence=_first_divergence(outcomes),
        compared=len({value for outcome in outcomes for value in outcome.differences}),
        runs=len(outcomes),
        distances=_distances(outcomes),
        untaken=untaken,
    )


def _first_to_diverge(outcomes: list[Outcome]) -> tuple[Outcome, Value] | None:
    diverging = [(o, value) for o in outcomes for value, found in o.differences.items() if found]
    return max(diverging, key=lambda entry: entry[1] in entry[0].consequential, default=None)


def _first_divergence(outcomes: list[Outcome]) -> Divergence | None:
    if (first := _first_to_diverge(outcomes)) is None:
        return None
    outcome, value = first
    node = str(value.producer) if value.producer else None
    return Divergence(value.name, node, str(outcome.differences[value]))


def _distances(outcomes: list[Outcome]) -> tuple[Distance, ...]:
    worst: dict[Value, Fidelity] = {}
    for outcome in outcomes:
        for value, fidelity in outcome.fidelities.items():
            if value not in worst or fidelity.error > worst[value].error:
                worst[value] = fidelity
    return tuple(
        Distance(
            value.name,
            value.producer.op_type if value.producer else None,
            fidelity.relative_error,
            fidelity.cosine,
        )
        for value, fidelity in worst.items()
    )


def _overlaid(below: Shapes, above: Shapes) -> Shapes:
    """The sizes of `above`, and those of `below` where it gives no number."""
    shapes = {**below, **above}
    for name, shape in above.items():
        if len(below.get(name, ())) == len(shape) > 0:
            both = zip(shape, below[name], strict=True)
            shapes[name] = [a if isinstance(a, int) or b is None else b for a, b in both]
    _require_shapes({name: shapes[name] for name in above}, below)
    return shapes


def _require_shapes(shapes: Shapes, fixed: Shapes) -> None:
    """Outside the sizes that it was made for, the new model would differ through no fault."""
    for name, shape in shapes.items():
        for axis, (size, only) in enumerate(zip(shape, fixed.get(name, ()), strict=False)):
            if only not in (None, size):
                raise InputError(
                    f"axis {axis} of input {name!r} is {size}, but the new model fixes it at {only}"
                )
