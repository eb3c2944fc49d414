"""The rules about which operators and settings follow each other."""

from collections.abc import Iterator
from itertools import product

from ...expressions import Value
from ...settings import AXES_BY_NAME
from ...shapes import LAYOUTS
from ..chain import Chain
from ..steps import ACTING, IDLE, LEADING, UNDOING, USUAL, Step, effect, steps_of
from .common import (
    LAYER_KINDS,
    LAYERS,
    MAIN_LAYERS,
    RECURRENT,
    at_equal_sizes,
    before_and_after,
    named,
    of_kinds,
    rule,
    with_one_image,
)

_MOVING_KINDS = ("slicing", "concatenation", "padding", "transposition", "reshaping", "repetition")


@rule
def _operator_pairs() -> Iterator[Chain]:
    """Yield every ordered pair of operators."""
    return map(Chain, product(USUAL, repeat=2))


@rule
def _setting_pairs() -> Iterator[Chain]:
    """Yield two-step chains of each operator setting with each class, and of the settings that optimizers combine."""
    varied = [step for step in ACTING if step.label or step.kind != "activation" or effect(step).has_weights]
    yield from map(at_equal_sizes, before_and_after(varied, LEADING))
    yield from (at_equal_sizes((a, b)) for a, b in product(ACTING, repeat=2) if a.kind == b.kind != "activation")
    yield from map(at_equal_sizes, before_and_after(LAYERS, steps_of("add", "mul", "batchNormalization")))
    yield from map(at_equal_sizes, product(LAYERS, steps_of("sub", "div", "prelu")))
    moving = [*of_kinds(ACTING, *_MOVING_KINDS), *steps_of("gather")]
    yield from map(at_equal_sizes, product(moving, repeat=2))
    yield from map(at_equal_sizes, product(steps_of("transpose"), of_kinds(ACTING, "product", "sum", "extremum")))
    yield from map(Chain, product(steps_of("pad"), of_kinds(ACTING, "convolution", "pooling")))


@rule
def _triples() -> Iterator[Chain]:
    """Yield every triple of classes around a convolution, a product, a normalization, `concat` or a resampling."""
    middles = of_kinds(LEADING, *LAYER_KINDS, "normalization", "concatenation", "resampling")
    return (with_one_image(steps, layout) for steps in product(LEADING, middles, LEADING) for layout in LAYOUTS)


@rule
def _epilogues() -> Iterator[Chain]:
    """Yield chains of a convolution or matrix product and two operators that a fused kernel applies to its result."""
    fused = named("add mul batchNormalization relu clamp:relu6 leakyRelu prelu")
    return map(with_one_image, product(MAIN_LAYERS, fused, fused))


@rule
def _functions() -> Iterator[Chain]:
    """Yield each pair of element-wise functions, which a simplifier may take for inverse or idempotent.

    Those that belong to no class also come before and after each class. A few take only positive values.
    """
    further = [Step(name, "", {}) for name in ("sign", "floor", "ceil", "erf", "softsign", "sin", "cos")]
    partial = [Step(name, "", {}) for name in ("sqrt", "log", "reciprocal")]
    usual = named("abs neg relu exp pow roundEven sigmoid softplus tanh")
    yield from (Chain(steps, rank=2, wiring="then-neg") for steps in before_and_after(further, [*further, *usual]))
    yield from map(Chain, before_and_after(further[:2], LEADING))
    keep_positive = [*named("abs relu exp pow sigmoid softplus"), partial[0], partial[2]]
    for steps in (*product(partial, [*further, *usual, *LEADING]), *product(keep_positive, partial)):
        yield Chain(steps, wiring="then-neg", inputs="positive")
    yield from (Chain(steps, wiring="then-neg") for steps in product(named("abs exp pow"), partial))


def _index(operator: str, letter: str) -> Step:
    def add(x: Value) -> Value:
        return x.call(operator, axis=x.axis(letter), keepDimensions=letter == "c").call("cast", dataType="float32")

    return Step(operator, f"along-{letter}", add)


@rule
def _indices_and_sequences() -> Iterator[Chain]:
    """Yield chains that end in `argMax` or `argMin`, and chains of an RNN and an operator that moves data.

    Before `argMax`, an optimizer may drop an operator that it takes for monotonic.
    """
    before = [*named("abs exp pow neg linear leakyRelu:negative mul mul:scalar div"), *steps_of("softmax", "transpose")]
    indices = [_index(operator, letter) for operator in ("argMax", "argMin") for letter in "cw"]
    yield from map(at_equal_sizes, product(before, indices))
    moving = [*steps_of("transpose", "reverse"), *named("reshape:squeezed slice concat add")]
    yield from (at_equal_sizes(steps, rank=3) for steps in before_and_after(RECURRENT, moving))


@rule
def _no_ops() -> Iterator[Chain]:
    """Yield chains with a no-op beside each class, or whose no-op is next to a graph output or a shared result."""
    yield from map(at_equal_sizes, before_and_after(IDLE, LEADING))
    for steps, wiring in product(before_and_after(IDLE, steps_of("relu")), ("middle-is-output", "middle-read-again")):
        yield Chain(steps, wiring=wiring)


@rule
def _undoings() -> Iterator[Chain]:
    """Yield chains of two steps that undo each other, such as two transposes, with and without a step between them.

    Optimizers move transposes and quantizations through every operator, so those are put around every setting.
    """
    for first, second in UNDOING:
        yield from (Chain((first, second), wiring=x) for x in ("", "then-neg", "middle-is-output", "middle-read-again"))
        is_moved = str(first) in ("transpose:before-inverse", "quantizeLinear:before-again")
        yield from (at_equal_sizes((first, between, second)) for between in (ACTING if is_moved else LEADING))


@rule
def _views() -> Iterator[Chain]:
    """Yield chains in which an operator reads a `slice` or `split`, or feeds a `concat`, along each axis.

    Engines implement these as views of one buffer.
    """
    for step, view in product(USUAL, steps_of("slice", "split", "concat")):
        if view.label in ("", *AXES_BY_NAME):
            steps = (step, view) if view.operator == "concat" else (view, step)
            yield Chain(steps, sizes="" if view.label == "batch" else "one-image")
