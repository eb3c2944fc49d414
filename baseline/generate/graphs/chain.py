"""A chain: a few steps in a row, with the layout, sizes, data type and wiring in which they are tested."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...core.data_types import Shape
from ...fixtures.case import Case
from ...fixtures.making import tracked_case, with_later_runs
from ..drafts import graph_case
from ..expressions import Builder, Value
from ..sketch import Sketch
from ..values import Domain
from .inputs import COMPUTED_WEIGHTS, INPUT_CHANGES
from .steps import Step, effect, is_image
from .wirings import WIRINGS, added_operators

_DISTINCT = {"n": 2, "c": 4, "d": 2, "h": 3, "w": 5, "new": 0}  # "new" is `Builder.new_size`
_LONG = 2**13 + 5
_PAST_INT16 = 2**15 + 37
# By name, the sizes that differ from `_DISTINCT`. At equal sizes and sizes of 1, a wrong rewrite still builds.
SIZES: dict[str, Mapping[str, int]] = {
    "": {},
    "equal-sizes": dict.fromkeys(_DISTINCT, 4),
    "one-image": {"n": 1},
    "one-channel": {"c": 1},
    "two-channels": {"c": 2, "new": 2},  # for float16, in which a longer sum has a wide error bound
    "one-row": {"h": 1},
    "one-column": {"w": 1},
    "one-pixel": {"h": 1, "w": 1},
    "one-output": {"new": 1},
    "one-plane": {"n": 1, "c": 1},
    "equal-but-one-image": dict.fromkeys(_DISTINCT, 4) | {"n": 1},
    "3x3-pixels": {"h": 3, "w": 3},
    "6x7-pixels": {"h": 6, "w": 7, "new": 4},
    "16-channels": {"n": 1, "c": 16, "new": 16},  # engines switch to blocked layouts
    "long-channels": {"n": 2, "c": 1029, "h": 2, "w": 3},
    "long-rows": {"n": 1, "c": 2, "h": 2, "w": _LONG},
    "long-row": {"n": 1, "c": 2, "h": 1, "w": _PAST_INT16, "new": 2},
    "long-column": {"n": 1, "c": 2, "h": _PAST_INT16, "w": 1, "new": 2},
}
AXES_OF_RANK = {1: "c", 2: "nc", 3: "ncw", 4: "nchw", 5: "ncdhw"}


class Chain(NamedTuple):
    """One case of the graphs suite, before it is built."""

    steps: tuple[Step, ...]
    layout: str = "nchw"
    sizes: str = ""  # a key of SIZES
    rank: int = 0  # of the input; 0 stands for 4, or for 2 if that suits a `gemm`
    data_type: str = "float32"
    wiring: str = ""  # a key of WIRINGS
    inputs: str = ""  # "positive", "run-again" or a key of INPUT_CHANGES

    @property
    def name(self) -> str:
        """The case's name, such as "conv2d float32 chain conv2d:grouped add:scalar, nhwc, equal-sizes"."""
        start = f"{self.steps[0].operator} {self.data_type} chain {' '.join(map(str, self.steps))}"
        rank = f"rank-{self.rank}" if self.rank else ""
        layout = "nhwc" if self.layout == "nhwc" else ""
        return ", ".join(filter(None, (start, layout, rank, self.sizes, self.wiring, self.inputs)))

    @property
    def has_images(self) -> bool:
        """Whether a step has a layout option."""
        return any(is_image(step.operator) for step in self.steps)

    @property
    def input_rank(self) -> int:
        """The rank of the input."""
        has_gemm = any(step.operator == "gemm" for step in self.steps)
        return self.rank or (2 if has_gemm and not self.has_images else 4)

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators of the graph."""
        rank, operators = self.input_rank, [self.steps[0].operator]
        for i, step in enumerate(self.steps[:1] if "=" in self.wiring else self.steps):
            found = effect(step, rank)
            operators += found.operators
            rank = found.rank if i < WIRINGS[self.wiring].steps_in_a_row else rank
        last = self.steps[-1]
        if self.inputs in COMPUTED_WEIGHTS:
            operators.append(COMPUTED_WEIGHTS[self.inputs](np.ones(1))[1])
        return tuple(dict.fromkeys((*operators, last.operator, *added_operators(self.wiring, last))))

    @property
    def shape(self) -> Shape:
        """The shape of the input."""
        letters = AXES_OF_RANK[self.input_rank]
        letters = letters.replace("c", "") + "c" if self.layout == "nhwc" else letters
        return tuple(SIZES[self.sizes].get(letter, _DISTINCT[letter]) for letter in letters)

    def add_to(self, sketch: Sketch) -> None:
        """Add the chain to a graph, on a new input."""
        builder = Builder(sketch, self.data_type, self.layout, SIZES[self.sizes].get("new", 0))
        WIRINGS[self.wiring].build(self._input(builder), self.steps)

    def _input(self, builder: Builder) -> Value:
        if self.inputs == "positive":
            return builder.input(*self.shape, domain=Domain(0.1, 4))
        if not self.sizes.startswith("long"):
            return builder.input(*self.shape)
        # Terms of both signs would cancel, and leave a long sum smaller than its error bound. Each sum gets an offset
        # of its own, so that the sums differ.
        offsets = builder.random([size if size < 8 else 1 for size in self.shape], Domain(-2, 2))
        values = builder.random(self.shape, Domain(-1, 1)) + offsets + np.sign(offsets) / 2
        return builder.source("x", values, constant=False)

    def case(self, name: str, seed: str) -> Case:
        """Draw the data, and compute the expected outputs."""
        sketch = Sketch(seed, chained=True)
        self.add_to(sketch)
        graph = sketch.graph()
        if self.inputs in INPUT_CHANGES:
            graph = INPUT_CHANGES[self.inputs](graph)
        tracker = sketch.track(graph) if self.inputs in INPUT_CHANGES or len(graph.nodes) == 1 else sketch.tracker
        if self.inputs != "run-again":
            return tracked_case(name, graph, tracker, tags=["graph"])
        again = graph.with_inputs({x: np.array(np.flip(graph.inputs[x])) for x in graph.needed_inputs})
        return with_later_runs(tracked_case(name, graph, tracker, tags=["graph", "state"]), graph_case(name, again))
