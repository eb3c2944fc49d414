"""The geometry of the page's plots: a figure for each layer, on a logarithmic scale, along the model's depth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..formats.onnx.importing import Layer

_TOP, _SCALE_HEIGHT, _ROW_HEIGHT = 12, 170, 20  # in pixels
_MAX_TICKS = 6  # as many as fit on a phone


@dataclass(frozen=True, slots=True)
class Point:
    """One layer's point in a plot along the model's depth."""

    layer: Layer
    number: int  # the layer's, from 1
    value: float | None
    kind: str  # its CSS class, such as the layer's status


@dataclass(frozen=True, slots=True)
class Chart:
    """A plot between two powers of ten. Heights are in pixels, and horizontal positions in percent of any width."""

    points: Sequence[Point]
    layer_count: int
    lowest: int
    highest: int
    zero_label: str  # of a row below the scale, for the value 0
    none_label: str = ""  # of a second such row, for layers with no value
    limits: Sequence[float] = ()  # values to mark with a dashed line

    @property
    def height(self) -> int:
        """The height of the whole plot. The layers' numbers are on its last row."""
        return _TOP + _SCALE_HEIGHT + _ROW_HEIGHT * (3 if self.none_label else 2) + 6

    def x(self, number: int) -> str:
        """Return a layer's horizontal position in the plot, as a percentage."""
        return f"{100 * (number - 0.5) / self.layer_count:.2f}%"

    def y(self, value: float | None) -> float:
        """Return a value's vertical position in the plot. One beyond the scale is put at its end."""
        if not value:
            return _TOP + _SCALE_HEIGHT + _ROW_HEIGHT * (2 if value is None else 1)
        decade = min(max(math.log10(value), self.lowest), self.highest)
        return round(_TOP + _SCALE_HEIGHT * (self.highest - decade) / (self.highest - self.lowest), 1)

    @property
    def rows(self) -> list[tuple[float, str]]:
        """The position and the label of each grid line."""
        labels = {decade: f"1e{decade}" if decade else "1" for decade in range(self.lowest, self.highest + 1, 2)}
        labels |= {self.highest: f"≥ {labels[self.highest]}", self.lowest: f"≤ {labels[self.lowest]}"}
        below = [(self.y(0), self.zero_label), (self.y(None), self.none_label)]
        return [*((self.y(10.0**decade), label) for decade, label in labels.items()), *(x for x in below if x[1])]

    @property
    def ticks(self) -> range:
        """The layer numbers that are written under the plot."""
        steps = (n * 10**power for power in range(9) for n in (1, 2, 5))
        step = next(step for step in steps if self.layer_count <= _MAX_TICKS * step)
        return range(step, self.layer_count + 1, step)
