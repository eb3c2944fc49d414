"""The list of short graphs, and what their definitions share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.data_types import FLOAT_TYPES
from ...ops import OPERATORS
from ..draw import Draw, Recipe, is_image_operator
from ..sketch import Sketch
from ..values import Domain, as_tensor, ordinary

Build = Callable[..., None]  # of the sketch, an operand, and the variant


@dataclass(frozen=True, slots=True)
class Rewrite:
    title: str
    operator: str  # whose file the case goes in
    build: Build
    variant: tuple[Any, ...]
    shape: tuple[int, ...]  # in the suite; in the fuzzer, rank 4 if this has rank 4, and any from 2 otherwise
    data_types: Sequence[str]
    values: str
    is_varied: bool  # False where the variants are already many
    is_first: bool  # of its pattern's variants

    @property
    def has_layout(self) -> bool:
        return any(word in OPERATORS and is_image_operator(word) for word in self.variant)


REWRITES: list[Rewrite] = []
IMAGE, BOX = (2, 3, 4, 5), (2, 3, 4)


def rewrite(
    operator: str,
    shape: tuple[int, ...],
    variants: Sequence[Sequence[Any]] = ((),),
    data_types: Sequence[str] = FLOAT_TYPES[:1],
    values: str = "ordinary",
    *,
    varied: bool = True,
) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        is_new = all(known.build is not build for known in REWRITES)
        for i, variant in enumerate(variants):
            title = " ".join([build.__name__.strip("_").replace("_", "-"), *map(str, variant)])
            REWRITES.append(
                Rewrite(title, operator, build, tuple(variant), shape, data_types, values, varied, is_new and i == 0)
            )
        return build

    return register


def drawn(sketch: Sketch, operator: str, x: str, **choices: Any) -> str:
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
    whole: tuple[int, int] = (2, 5),
) -> str:
    data_type = sketch.tensors[like].data_type
    values = ordinary(sketch.random, data_type, math.prod(shape), Domain(low, high, whole))
    return sketch.source("constant", as_tensor(values, data_type, tuple(shape)), constant=True)


def quantization(
    sketch: Sketch, like: str, float_type: str, scale: float, integer_type: str, zero: int
) -> dict[str, str]:
    """One constant scale and zero point for the whole of a tensor."""
    shape = (1,) * sketch.tensors[like].rank
    return {
        "scale": sketch.source("scale", as_tensor([scale], float_type, shape), constant=True),
        "zeroPoint": sketch.source("zeroPoint", as_tensor([zero], integer_type, shape), constant=True),
    }
