"""The list of rules, and the groups of steps that several of them use."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product

from ..chain import Chain
from ..steps import ACTING, LEADING, STEPS, Step, drawn

Rule = Callable[[], Iterator[Chain]]
RULES: list[Rule] = []


def rule(function: Rule) -> Rule:
    """Add a function that yields chains to the rules."""
    RULES.append(function)
    return function


def of_kinds(steps: Iterable[Step], *kinds: str) -> list[Step]:
    """Return the steps whose operators belong to these classes."""
    return [step for step in steps if step.kind in kinds]


def named(names: str) -> list[Step]:
    """Return the steps with these names, such as "relu conv2d:grouped"."""
    return [STEPS[name] for name in names.split()]


def before_and_after(steps: Iterable[Step], others: Iterable[Step]) -> Iterator[tuple[Step, Step]]:
    """Yield each of the steps before and after each of the others."""
    for step, other in product(steps, others):
        yield from ((step, other), (other, step))


CLASS_PAIRS = list(product(LEADING, repeat=2))
LAYER_KINDS = ("convolution", "product")
LAYERS = of_kinds(ACTING, *LAYER_KINDS)
MAIN_LAYERS = named("conv2d conv2d:pointwise conv2d:depthwise convTranspose2d matmul gemm")
FOLDED = named("add mul batchNormalization")  # what optimizers fold into a layer's weights
CHANNEL_SUM = STEPS["reduceSum:dropped"]  # after it, a wrong shape shows in the values
RECURRENT = [
    drawn("gru", plain=True, bias=True, returnSequence=True),
    drawn("lstm", plain=True, bias=True, returnSequence=True),
    drawn("lstmCell", plain=True, bias=True),
]
# With equal sizes, a rewrite that mistakes one axis for another gives wrong values. With others it gives an error.
# Some rules spare a graph's outputs, so another node follows.
at_equal_sizes = partial(Chain, sizes="equal-sizes", wiring="then-neg")
# With one image, as in most models, a range of channels is contiguous. Engines then share buffers between nodes.
with_one_image = partial(Chain, sizes="one-image")
