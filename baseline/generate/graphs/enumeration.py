"""The rules that say which chains the graphs suite has.

Crossing everything would give millions of cases. So each rule starts from plain chains of the classes' leading
operators, and varies one thing at a time. Two changes at once could also stop the very rewrite that is under test.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations_with_replacement, product

from ..draw import data_types_of
from ..expressions import Value
from ..settings import AXES_BY_NAME
from ..shapes import LAYOUTS
from .chain import AXES_OF_RANK, SIZES, Chain
from .steps import ACTING, IDLE, LEADING, STEPS, UNDOING, USUAL, Step, effect, is_image, ranks, steps_of, with_another
from .wirings import BROADCAST_OPERANDS, OPERANDS

_CLASS_PAIRS = list(product(LEADING, repeat=2))
_CHANNEL_SUM = STEPS["reduceSum:dropped"]
_LAYERS = ("convolution", "product")
_SIZES_OF_ONE = ("one-image", "one-channel", "one-row", "one-column", "one-pixel", "one-output")
# With equal sizes, a rewrite that mistakes one axis for another gives wrong values. With others it gives an error.
# Some rules spare a graph's outputs, so another node follows.
_at_equal_sizes = partial(Chain, sizes="equal-sizes", wiring="then-neg")
# With one image, as in most models, a range of channels is contiguous. Engines then share buffers between nodes.
_with_one_image = partial(Chain, sizes="one-image")


def _of_kinds(steps: Iterable[Step], *kinds: str) -> list[Step]:
    return [step for step in steps if step.kind in kinds]


def _before_and_after(steps: Iterable[Step], others: Iterable[Step]) -> Iterator[tuple[Step, Step]]:
    for step, other in product(steps, others):
        yield from ((step, other), (other, step))


def _alone() -> Iterator[Chain]:
    """Yield each layer at each rank, with equal sizes and with each size 1 in turn.

    Each is also followed by a sum, after which a wrong shape of the layer's result shows only in the values.
    """
    for step, rank, sizes in product(ACTING, (2, 3, 4), ("equal-sizes", *_SIZES_OF_ONE)):
        has_size = sizes == "equal-sizes" or SIZES[sizes].keys() <= {"new", *AXES_OF_RANK[rank]}
        if step.kind in (*_LAYERS, "normalization") and rank in ranks(step.operator) and has_size:
            yield from (Chain(steps, rank=rank, sizes=sizes) for steps in ((step,), (step, _CHANNEL_SUM)))


def _operator_pairs() -> Iterator[Chain]:
    """Yield every ordered pair of operators."""
    return map(Chain, product(USUAL, repeat=2))


def _setting_pairs() -> Iterator[Chain]:
    """Yield each setting before and after each class, and all pairs of the settings that rewrites combine."""
    varied = [step for step in ACTING if step.label or step.kind != "activation" or effect(step).has_weights]
    yield from map(_at_equal_sizes, _before_and_after(varied, LEADING))
    yield from (_at_equal_sizes((a, b)) for a, b in product(ACTING, repeat=2) if a.kind == b.kind != "activation")
    layers, folded = _of_kinds(ACTING, *_LAYERS), steps_of("add", "mul", "batchNormalization")
    yield from map(_at_equal_sizes, product(layers, folded))
    yield from map(_at_equal_sizes, product(steps_of("transpose"), _of_kinds(ACTING, "product", "sum", "extremum")))
    yield from map(Chain, product(steps_of("pad"), _of_kinds(ACTING, "convolution", "pooling")))


def _wirings() -> Iterator[Chain]:
    """Yield each pair of classes in each wiring."""
    for steps in _CLASS_PAIRS:
        yield Chain(steps, "nhwc")
        for wiring in ("middle-is-output", "middle-read-again", "input-read-again"):
            yield _with_one_image(steps, wiring=wiring)
        for step, wiring in zip(steps, ("first-weights-shared", "second-weights-shared")):
            if effect(step).has_weights:
                yield Chain(steps, wiring=wiring)
        if any(effect(step).has_weights for step in steps):
            yield Chain(steps, inputs="no-constants")
        if any(step.kind in (*_LAYERS, "concatenation", "padding") for step in steps):  # these keep buffers
            yield _with_one_image(steps, inputs="run-again")


def _other_operands() -> Iterator[Chain]:
    """Yield each class and layer before each operator of two operands, with each kind of operand on either side."""
    firsts = dict.fromkeys([*LEADING, *_of_kinds(USUAL, *_LAYERS)])
    seconds = [step for step in USUAL if step.operator in ("add", "sub", "mul", "max", "concat", "matmul")]
    for first, second, kind, side in product(firsts, seconds, OPERANDS, ("second", "first")):
        chain = Chain((first, second), sizes="equal-sizes" if kind == "residual" else "one-image")
        if kind == "residual" and not effect(first, chain.input_rank).keeps_shape:
            continue
        if side == "second" or (kind != "same" and second.operator != "max"):
            yield chain._replace(wiring=f"{side}-operand={kind}")
    arithmetic = [step for step in seconds if step.operator in ("add", "sub", "mul")]
    for first, second, kind, side in product(firsts, arithmetic, BROADCAST_OPERANDS, ("second", "first")):
        yield _with_one_image((first, second), wiring=f"{side}-operand={kind}")


def _side_by_side() -> Iterator[Chain]:
    """Yield each two settings of an operator on one input, which must not be taken for the same node."""
    for usual in USUAL:
        yield Chain((usual,), wiring="twice")
        for a, b in combinations_with_replacement(steps_of(usual.operator), 2):
            if a is not b or effect(a).has_weights:
                yield _at_equal_sizes((a, b), wiring="side-by-side")
    for step in ACTING:  # a cache of compiled kernels may also leave a number out of its key
        for option in effect(step).options:
            yield _at_equal_sizes((step, with_another(option, step)), wiring="side-by-side-with-shared-weights")


def _shapes_and_types() -> Iterator[Chain]:
    """Yield each pair of classes with each size 1 in turn, at other ranks, and in other data types."""
    for steps in _CLASS_PAIRS:
        plain = Chain(steps)
        yield from (Chain(steps, sizes=sizes) for sizes in _SIZES_OF_ONE if sizes != "one-pixel")
        yield from [Chain(steps, sizes="16-channels")] if plain.has_images else (Chain(steps, rank=r) for r in (2, 3))
        yield Chain(steps, sizes="two-channels", data_type="float16")
        if all("int32" in data_types_of(step.operator) and step.kind != "conversion" for step in steps):
            yield Chain(steps, data_type="int32")
    # A fused kernel may index its other operands by the wrong one of two ranks.
    reranking = [step for step in ACTING if ranks(step.operator)[-1] > 4 and effect(step).rank != 4]
    for step, follower, rank in product(reranking, _of_kinds(LEADING, "addition", "scaling", "product"), (2, 3, 5)):
        yield Chain((step, follower), rank=rank)


def _triples() -> Iterator[Chain]:
    """Yield every triple of classes around a convolution, a product, a normalization, `concat` or a resampling."""
    middles = _of_kinds(LEADING, *_LAYERS, "normalization", "concatenation", "resampling")
    return (_with_one_image(steps, layout) for steps in product(LEADING, middles, LEADING) for layout in LAYOUTS)


def _no_ops() -> Iterator[Chain]:
    """Yield each no-op before and after each class, and where removing it must keep an output or a second reader."""
    yield from map(_at_equal_sizes, _before_and_after(IDLE, LEADING))
    for steps, wiring in product(_before_and_after(IDLE, steps_of("relu")), ("middle-is-output", "middle-read-again")):
        yield Chain(steps, wiring=wiring)


def _undoings() -> Iterator[Chain]:
    """Yield the steps that undo each other, in a row and around each class.

    Optimizers move transposes and quantizations through every operator, so those are put around every setting.
    """
    for first, second in UNDOING:
        yield from (Chain((first, second), wiring=x) for x in ("", "then-neg", "middle-is-output", "middle-read-again"))
        is_moved = str(first) in ("transpose:before-inverse", "quantizeLinear:before-again")
        yield from (_at_equal_sizes((first, between, second)) for between in (ACTING if is_moved else LEADING))


def _with_scalar(operator: str, side: str, value: int, x: Value) -> Value:
    return x.call(operator, **{"a": x, "b": x, side: value})


def _scalars() -> Iterator[Chain]:
    """Yield arithmetic with a constant 0, 1 or -1 on either side, alone and beside the classes that absorb scalars."""
    neighbours = _of_kinds(LEADING, *_LAYERS, "addition", "scaling", "clipping")
    for operator, side, value in product(("add", "sub", "mul", "div", "pow", "max", "min"), "ab", (0, 1, -1)):
        if (operator, side, value) in (("div", "b", 0), ("pow", "a", 0), ("pow", "a", -1)):  # no finite result
            continue
        step = Step(operator, f"{side}={value}", partial(_with_scalar, operator, side, value))
        divides = (operator, side) == ("div", "a") or (operator, value) == ("pow", -1)
        yield from (Chain((step,), data_type=data_type) for data_type in ("float32", "float16"))
        yield from [] if divides or operator == "pow" else [Chain((step,), data_type="int32")]
        yield from (Chain((step, other)) for other in neighbours)
        yield from (Chain((other, step)) for other in ([] if divides else neighbours))


def _views() -> Iterator[Chain]:
    """Yield each operator on a view along each axis, and writing into one."""
    for step, view in product(USUAL, steps_of("slice", "split", "concat")):
        if view.label in ("", *AXES_BY_NAME):
            steps = (step, view) if view.operator == "concat" else (view, step)
            yield Chain(steps, sizes="" if view.label == "batch" else "one-image")


def _real_sizes() -> Iterator[Chain]:
    """Yield each class before and after a long sum, and each image operator on one long row or column."""
    names = ("conv2d:pointwise", "reduceSum:columns", "reduceMean:pixels", "layerNormalization", "softmax:columns")
    for step in ACTING:
        if str(step) in (*names, "matmul"):
            sizes = "long-channels" if step.operator == "conv2d" else "long-rows"
            others = [other for other in LEADING if other.kind != "product"]  # its sum would be long too
            yield from (Chain(steps, sizes=sizes) for steps in _before_and_after([step], others))
        if is_image(step.operator) and not step.label:
            yield from (Chain((step,), sizes=sizes) for sizes in ("long-row", "long-column"))


_RULES = (
    *(_alone, _operator_pairs, _setting_pairs, _wirings, _other_operands, _side_by_side, _shapes_and_types),
    *(_triples, _no_ops, _undoings, _scalars, _views, _real_sizes),
)


def chains() -> Iterator[Chain]:
    """Yield the suite's chains, some of them twice. One that has an image operator comes in both layouts."""
    for rule in _RULES:
        for chain in rule():
            yield chain
            if chain.has_images and not (chain.sizes.startswith("long") and len(chain.steps) > 1):
                yield chain._replace(layout="nhwc")
