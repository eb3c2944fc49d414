"""The rules about sizes, ranks, axes and data types."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations, product

from ...draw import data_types_of
from ...expressions import Value
from ...settings import Arguments
from ..chain import AXES_OF_RANK, SIZES, Chain
from ..steps import ACTING, LEADING, Step, effect, is_image, ranks, steps_of
from .common import CHANNEL_SUM, CLASS_PAIRS, LAYER_KINDS, at_equal_sizes, before_and_after, named, of_kinds, rule

_SIZES_OF_ONE = ("one-image", "one-channel", "one-row", "one-column", "one-pixel", "one-output")


@rule
def _alone() -> Iterator[Chain]:
    """Yield each layer at each rank, with equal sizes and with each size 1 in turn.

    Each is also followed by a sum, after which a wrong shape of the layer's result shows only in the values.
    """
    for step, rank, sizes in product(ACTING, (2, 3, 4), ("equal-sizes", *_SIZES_OF_ONE)):
        has_size = sizes == "equal-sizes" or SIZES[sizes].keys() <= {"new", *AXES_OF_RANK[rank]}
        if step.kind in (*LAYER_KINDS, "normalization") and rank in ranks(step.operator) and has_size:
            yield from (Chain(steps, rank=rank, sizes=sizes) for steps in ((step,), (step, CHANNEL_SUM)))


@rule
def _on_unit_axes() -> Iterator[Chain]:
    """Yield one-step chains on inputs with axes of size 1, which can make the step look like a no-op or `reshape`."""
    for step, sizes in product(ACTING, ("one-channel", "one-pixel", "one-plane")):
        if step.kind not in (*LAYER_KINDS, "normalization", "activation", "clipping"):
            yield Chain((step,), sizes=sizes, wiring="then-neg")


@rule
def _shapes_and_types() -> Iterator[Chain]:
    """Yield each pair of classes with each size 1 in turn, at other ranks, and in other data types."""
    for steps in CLASS_PAIRS:
        plain = Chain(steps)
        yield from (Chain(steps, sizes=sizes) for sizes in _SIZES_OF_ONE if sizes != "one-pixel")
        yield from (
            [Chain(steps, sizes="16-channels")] if plain.has_images else (Chain(steps, rank=r) for r in (1, 2, 3, 5))
        )
        yield Chain(steps, sizes="two-channels", data_type="float16")
        if all("int32" in data_types_of(step.operator) and step.kind != "conversion" for step in steps):
            yield Chain(steps, data_type="int32")
    # A fused kernel may index its other operands by the wrong one of two ranks.
    reranking = [step for step in ACTING if ranks(step.operator)[-1] > 4 and effect(step).rank != 4]
    for step, follower, rank in product(reranking, of_kinds(LEADING, "addition", "scaling", "product"), (2, 3, 5)):
        yield Chain((step, follower), rank=rank)


def _unit_axis_added(position: int, x: Value) -> Arguments:
    return {"newShape": [*x.shape[:position], 1, *x.shape[position:]]}


def _unit_axes(x: Value) -> list[int]:
    return [axis for axis, size in enumerate(x.shape) if size == 1]


def _unit_axis_removed(x: Value) -> Arguments:
    return {"newShape": [size for axis, size in enumerate(x.shape) if axis not in _unit_axes(x)[-1:]] or [1]}


def _unit_axis_moved(operator: str, position: int, x: Value) -> Arguments:
    """Return the arguments that move an axis of size 1 to a position, and so move no data."""
    order = list(range(x.rank))
    for axis in [axis for axis in _unit_axes(x) if axis != position][:1]:
        order.insert(position, order.pop(axis))
    return {"permutation": order} if operator == "transpose" else {"newShape": [x.shape[axis] for axis in order]}


_ADDING = [Step("reshape", f"unit-axis-at-{i}", partial(_unit_axis_added, i)) for i in range(5)]
_REMOVING = Step("reshape", "unit-axis-removed", _unit_axis_removed)
_MOVING = [
    Step(operator, f"unit-axis-to-{i}", partial(_unit_axis_moved, operator, i))
    for i in range(4)
    for operator in ("reshape", "transpose")
]


def _along_axis(axis: int, keeps: bool, x: Value) -> Arguments:
    return {"axes": [min(axis, x.rank - 1)], "keepDimensions": keeps}


def _reductions(operator: str, *, keeps: bool) -> list[Step]:
    """Return a reduction along each axis of an image."""
    words = "kept" if keeps else "dropped"
    return [Step(operator, f"axis-{axis}-{words}", partial(_along_axis, axis, keeps)) for axis in range(4)]


@rule
def _unit_axis_views() -> Iterator[Chain]:
    """Yield each class beside each view that only adds, removes or moves an axis of size 1.

    Optimizers merge such a view with a reduction's `keepDimensions`, so reductions meet them along each axis.
    """
    then_neg = partial(Chain, wiring="then-neg")
    for steps in before_and_after([_ADDING[0], _ADDING[2], _ADDING[4], _REMOVING, *_MOVING[2:]], LEADING):
        yield then_neg(steps, sizes="equal-but-one-image")
    for operator, sizes in (
        ("reduceSum", "equal-but-one-image"),
        ("reduceMean", "one-channel"),
        ("reduceMax", "one-plane"),
    ):
        dropping, keeping = _reductions(operator, keeps=False), _reductions(operator, keeps=True)
        for steps in (
            *product(dropping, [*_ADDING[:4], _REMOVING, *_MOVING[:6]]),
            *product(keeping, [_REMOVING, *_MOVING]),
            *product([*_ADDING, _REMOVING], [*dropping, *keeping]),
        ):
            yield then_neg(steps, sizes=sizes)
    yield from (then_neg(steps, sizes="one-plane") for steps in product([*_ADDING, _REMOVING, *_MOVING], _MOVING[1::2]))


@rule
def _each_axis() -> Iterator[Chain]:
    """Yield chains that end in a reduction along each axis, and chains with a `transpose` by each permutation."""
    for operator in ("reduceSum", "reduceMean", "reduceMax", "reduceL2"):
        steps = [*_reductions(operator, keeps=False), *_reductions(operator, keeps=True)]
        yield from map(at_equal_sizes, product([*steps, *steps_of("concat")[:4], *named("expand tile pad")], steps))
    orders = list(permutations(range(4)))[1:]
    transposes = [Step("transpose", "".join(map(str, order)), {"permutation": list(order)}) for order in orders]
    yield from map(at_equal_sizes, before_and_after(transposes, named("matmul matmul:from-left transpose add:rows")))
    yield from map(at_equal_sizes, product(transposes, named("reduceMean:pixels reduceSum:dropped reshape:flattened")))


@rule
def _real_sizes() -> Iterator[Chain]:
    """Yield each class before and after a long sum, and each image operator on one long row or column."""
    names = ("conv2d:pointwise", "reduceSum:columns", "reduceMean:pixels", "layerNormalization", "softmax:columns")
    for step in ACTING:
        if str(step) in (*names, "matmul"):
            sizes = "long-channels" if step.operator == "conv2d" else "long-rows"
            others = [other for other in LEADING if other.kind != "product"]  # its sum would be long too
            yield from (Chain(steps, sizes=sizes) for steps in before_and_after([step], others))
        if is_image(step.operator) and not step.label:
            yield from (Chain((step,), sizes=sizes) for sizes in ("long-row", "long-column"))
