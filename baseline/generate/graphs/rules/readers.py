"""The rules about what else reads a chain's values and weights."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

from ..chain import Chain
from ..steps import ACTING, IDLE, LEADING, USUAL, effect, ranks, steps_of, with_another
from ..wirings import BROADCAST_OPERANDS, OPERANDS
from .common import (
    CLASS_PAIRS,
    FOLDED,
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


@rule
def _wirings() -> Iterator[Chain]:
    """Yield a chain of each two classes, whose intermediate result, input or weights are used elsewhere too."""
    for steps in CLASS_PAIRS:
        yield Chain(steps, "nhwc")
        for wiring in ("middle-is-output", "middle-read-again", "input-read-again"):
            yield with_one_image(steps, wiring=wiring)
        for step, wiring in zip(steps, ("first-weights-shared", "second-weights-shared")):
            if effect(step).has_weights:
                yield Chain(steps, wiring=wiring)
        if any(effect(step).has_weights for step in steps):
            yield Chain(steps, inputs="no-constants")
        if any(step.kind in (*LAYER_KINDS, "concatenation", "padding") for step in steps):  # these keep buffers
            yield with_one_image(steps, inputs="run-again")


@rule
def _fusions_with_another_reader() -> Iterator[Chain]:
    """Yield fusable chains, such as `conv2d`, `add`, `relu`, in which an intermediate result is still needed.

    It is a graph output, or another node reads it, so a fusion must not overwrite or drop it. Every setting of a layer
    is tried, since many fusions apply to only some, such as those without a bias.
    """
    direct = product(LAYERS, [*FOLDED, *named("relu")])
    past_a_transpose = product(MAIN_LAYERS, steps_of("transpose"), named("add mul"))
    for steps, wiring in product([*direct, *past_a_transpose], ("middle-is-output", "middle-read-again")):
        yield with_one_image(steps, wiring=wiring)
    for steps in product(MAIN_LAYERS, FOLDED, named("add mul relu")):
        yield from (with_one_image(steps, wiring=f"last-input-{use}") for use in ("is-output", "read-again"))


@rule
def _other_operands() -> Iterator[Chain]:
    """Yield chains that end in a binary operator, whose other operand is a constant, an input, a branch and so on."""
    firsts = dict.fromkeys([*LEADING, *of_kinds(USUAL, *LAYER_KINDS)])
    seconds = [step for step in USUAL if step.operator in ("add", "sub", "mul", "max", "concat", "matmul")]
    for first, second, kind, side in product(firsts, seconds, OPERANDS, ("second", "first")):
        chain = Chain((first, second), sizes="equal-sizes" if kind == "residual" else "one-image")
        if kind == "residual" and not effect(first, chain.input_rank).keeps_shape:
            continue
        if side == "second" or (kind != "same" and second.operator != "max"):
            yield chain._replace(wiring=f"{side}-operand={kind}")
    arithmetic = [step for step in seconds if step.operator in ("add", "sub", "mul")]
    for first, second, kind, side in product(firsts, arithmetic, BROADCAST_OPERANDS, ("second", "first")):
        yield with_one_image((first, second), wiring=f"{side}-operand={kind}")


@rule
def _side_by_side() -> Iterator[Chain]:
    """Yield graphs that call one operator twice on one input, with other options or weights.

    An optimizer must not merge the two calls.
    """
    for usual in USUAL:
        yield Chain((usual,), wiring="twice")
        for a, b in combinations_with_replacement(steps_of(usual.operator), 2):
            if a is not b or effect(a).has_weights:
                yield at_equal_sizes((a, b), wiring="side-by-side")
    for step in ACTING:  # a cache of compiled kernels may also leave a number out of its key
        for option in effect(step).options:
            yield at_equal_sizes((step, with_another(option, step)), wiring="side-by-side-with-shared-weights")


@rule
def _duplicates() -> Iterator[Chain]:
    """Yield graphs with two identical nodes. Merging them must redirect the readers of every output."""
    recurrent = [Chain((step,), rank=ranks(step.operator)[0]) for step in RECURRENT]
    for chain in [*(Chain((step,)) for step in ACTING), *recurrent]:
        yield from (chain._replace(wiring=wiring) for wiring in ("twice-then-read", "twice-then-joined"))
    yield from (Chain((step,), wiring=wiring) for step in IDLE for wiring in ("twice", "twice-then-read"))
    for chain in [*(Chain((step,)) for step in steps_of("split")), *recurrent]:
        yield from (chain._replace(wiring=f"only-{which}-output-read") for which in ("first", "last"))


@rule
def _forks() -> Iterator[Chain]:
    """Yield graphs in which two nodes of one operator read the same result. Some rewrites need such equal readers."""
    for first, second in CLASS_PAIRS:
        yield at_equal_sizes((first, second, steps_of(second.operator)[:2][-1]), wiring="fork")
    for steps in product(MAIN_LAYERS, [*FOLDED, *named("relu")]):  # optimizers make one wider layer of the two
        yield with_one_image(steps, wiring="parallel-branches")


@rule
def _weights_with_another_reader() -> Iterator[Chain]:
    """Yield chains such as `conv2d`, `mul`, whose weights a second layer also reads.

    An optimizer that folds the `mul` into the weights must leave the second layer's as they are.
    """
    pairs = dict.fromkeys([*CLASS_PAIRS, *product(LAYERS, FOLDED), *before_and_after(MAIN_LAYERS, FOLDED)])
    for steps in pairs:
        for step, which in zip(steps, ("first", "second")):
            if effect(step).has_weights:
                yield with_one_image(steps, wiring=f"{which}-weights-read-again")
        if steps[0] in LAYERS and effect(steps[0]).has_weights and steps[1] in FOLDED:
            yield with_one_image(steps, wiring="first-weights-read-before")
