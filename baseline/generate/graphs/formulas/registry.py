"""The registry of formulas, which are the subgraphs that optimizers replace."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....core.data_types import Shape
from ....graph.model import CaseGraph
from ...expressions import Builder, Value
from ...sketch import Sketch

CUBE = (4, 4, 4)  # with equal sizes, a wrong axis gives wrong values and not an error


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    """A function that adds a subgraph after an input of a given shape."""

    name: str
    operator: str  # one of its operators, with which its case names start
    shape: Shape
    build: Callable[[Value], object]
    has_near_misses: bool = True

    def graph(self, seed: str, data_type: str) -> CaseGraph:
        """Return the formula's graph, with random data. A `neg` follows, since some rules spare a graph's outputs."""
        sketch = Sketch(seed, chained=True, evaluates=False)
        result = self.build(Builder(sketch, data_type).input(*self.shape))
        if isinstance(result, Value) and self.has_near_misses:
            result.call("neg")
        return sketch.graph()


FORMULAS: list[Formula] = []


def formulas(operator: str, shape: Shape = CUBE, /, **builds: Callable[[Value], object]) -> None:
    """Register a formula for each keyword, whose function builds it on an input of `shape`."""
    FORMULAS.extend(Formula(name.replace("_", "-"), operator, shape, build) for name, build in builds.items())


def forms(
    operator: str, shape: Shape, build: Callable[..., object], options: Iterable[dict[str, Any]], about: str = ""
) -> None:
    """Register a formula for each set of keyword arguments. These get no near misses, as they are each other's.

    Its name is made of the function's, `about`, and the arguments.
    """
    for chosen in options:
        words = (f"{key}={''.join(map(str, x)) if isinstance(x, tuple) else x}" for key, x in chosen.items())
        name = " ".join(filter(None, [build.__name__.strip("_"), about, *words])).replace("_", "-")
        FORMULAS.append(Formula(name, operator, shape, partial(build, **chosen), has_near_misses=False))


def like(x: Value) -> Value:
    """Add another input of the same shape."""
    return x.builder.input(*x.shape)


def vector(x: Value) -> Value:
    """Add a constant as long as the last axis."""
    return x.builder.weights(x.shape[-1])


def dense(x: Value, columns: int = 0) -> Value:
    """Add a product with a constant matrix, which is square by default."""
    return x @ x.builder.weights(x.shape[-1], columns or x.shape[-1], terms=x.shape[-1])
