"""The list of rewrite patterns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.data_types import FLOAT_TYPES, Shape
from ...ops import OPERATORS
from ..draw import is_image_operator
from ..expressions import Builder
from ..graphs.steps import Step
from ..graphs.wirings import WIRINGS
from ..sketch import Sketch


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One variant of a rewrite pattern: some steps, and the wiring that connects them."""

    pattern: str
    variant: tuple[Any, ...]
    operator: str  # the operator in whose fixture file its cases go
    steps: tuple[Step, ...]
    wiring: str  # a key of WIRINGS
    shape: Shape  # of the input; the fuzzer keeps a rank of 4, and otherwise uses any rank from 2
    data_types: Sequence[str]
    values: str
    is_varied: bool  # whether it also runs with other shapes, no-ops and so on; False if there are very many variants
    is_first: bool  # whether it is the pattern's first variant

    @property
    def title(self) -> str:
        """The words for it in a case's name."""
        return " ".join([self.pattern, *map(str, self.variant)])

    @property
    def has_layout(self) -> bool:
        """Whether the variant names an image operator, and so is tested in both layouts."""
        return any(word in OPERATORS and is_image_operator(word) for word in self.variant)

    def add_to(self, sketch: Sketch, x: str) -> None:
        """Add the pattern to a graph, on an operand that it has."""
        tensor = sketch.tensors[x]
        builder = Builder(sketch, tensor.data_type, sketch.layout or "nchw", new_size=tensor.shape[-1])
        WIRINGS[self.wiring].build(builder.value(x), self.steps)


REWRITES: list[Rewrite] = []


def pattern(
    name: str,
    operator: str,
    shape: Shape,
    steps: Callable[..., Iterable[Step]],
    variants: Iterable[Any] = ((),),
    data_types: Sequence[str] = FLOAT_TYPES[:1],
    *,
    wiring: str = "",
    values: str = "ordinary",
    varied: bool = True,
) -> None:
    """Register each variant of a pattern. A variant is a tuple of the arguments of `steps`, or its only one."""
    is_new = all(known.pattern != name for known in REWRITES)
    for i, variant in enumerate(variants):
        items = variant if isinstance(variant, tuple) else (variant,)
        chain = tuple(steps(*items)), wiring, shape, data_types
        REWRITES.append(Rewrite(name, items, operator, *chain, values, varied, is_new and i == 0))
