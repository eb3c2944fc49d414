"""The list of rewrite patterns, and helpers for writing one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.data_types import FLOAT_TYPES
from ...ops import OPERATORS
from ..draw import Draw, Recipe, is_image_operator
from ..sketch import Sketch
from ..values import Domain

Build = Callable[..., None]  # takes the sketch, the input's name, and the items of the variant


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One variant of a rewrite pattern."""

    title: str
    operator: str  # the operator in whose fixture file its cases go
    build: Build
    variant: tuple[Any, ...]
    shape: tuple[int, ...]  # of the input; the fuzzer keeps a rank of 4, and otherwise uses any rank from 2
    data_types: Sequence[str]
    values: str
    is_varied: bool  # whether it also runs with other shapes, no-ops and so on; False if there are very many variants
    is_first: bool  # whether it is the pattern's first variant

    @property
    def has_layout(self) -> bool:
        """Whether the variant names an image operator, and so is tested in both layouts."""
        return any(word in OPERATORS and is_image_operator(word) for word in self.variant)


REWRITES: list[Rewrite] = []
IMAGE, BOX = (2, 3, 4, 5), (2, 3, 4)


def rewrite(
    operator: str,
    shape: tuple[int, ...],
    variants: Iterable[Any] = ((),),
    data_types: Sequence[str] = FLOAT_TYPES[:1],
    values: str = "ordinary",
    *,
    varied: bool = True,
) -> Callable[[Build], Build]:
    """Return a decorator that registers each variant of a pattern.

    A variant is a tuple of the pattern's extra arguments, or its only one. The rest become the fields of `Rewrite`.
    """

    def register(build: Build) -> Build:
        is_new = all(known.build is not build for known in REWRITES)
        for i, variant in enumerate(variants):
            items = variant if isinstance(variant, tuple) else (variant,)
            title = " ".join([build.__name__.strip("_").replace("_", "-"), *map(str, items)])
            REWRITES.append(
                Rewrite(title, operator, build, items, shape, data_types, values, varied, is_new and i == 0)
            )
        return build

    return register


def drawn(sketch: Sketch, operator: str, x: str, **choices: Any) -> str:
    """Add a random call of the operator on `x`, with these choices and constant weights, and return its output."""
    if sketch.layout and is_image_operator(operator):
        axes = {"nchw": None, "nhwc": "nhwc"}[sketch.layout]
        choices |= {"layout": sketch.layout, "inputLayout": sketch.layout, "axes": axes}
    recipe = Recipe(operator, sketch.tensors[x].data_type, choices={"constants": "weights", **choices})
    return Draw(sketch, recipe, x).call()


def constant(
    sketch: Sketch,
    like: str,
    shape: Sequence[int] = (),
    low: float = 0.3,
    high: float = 3,
    integers: tuple[int, int] = (2, 5),
) -> str:
    """Add a random constant with the data type of `like`, from `low` to `high`, or within `integers`."""
    values = sketch.random_array(sketch.tensors[like].data_type, shape, Domain(low, high, integers))
    return sketch.source("constant", values, constant=True)
