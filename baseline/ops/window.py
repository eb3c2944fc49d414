"""Layouts and sliding windows, as convolution and pooling share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.data_types import Values
from ..core.pairs import Pairs, pairs_reaching
from .checks import check_length, check_positive_list
from .traits import Default

SLIDE_DEFAULTS: dict[str, Default] = {"padding": (0, 0, 0, 0), "strides": (1, 1), "dilations": (1, 1)}


def unpack(values: Sequence[Any], layout: str, order: str) -> tuple[Any, ...]:
    """Sizes or coordinates stored in `layout`, listed in `order`: unpack(shape, "nhwc", "nchw")."""
    return tuple([values[layout.index(letter)] for letter in order])


def pack(layout: str, **values: Any) -> tuple[Any, ...]:
    """Sizes or coordinates, named by their letters, in the order of `layout`."""
    return tuple([values[letter] for letter in layout])


@dataclass(frozen=True, slots=True)
class Slide:
    """How a window moves along one spatial axis."""

    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    def position(self, step: Values, tap: Values) -> Values:
        """Where a tap of the step-th window falls. It is outside the input in the padding."""
        return step * self.stride + tap * self.dilation - self.before

    def landing_on(self, position: Values, steps: int) -> Pairs:
        """Each (tap, step) that falls on a position, of so many steps."""
        starts = range(-self.before, steps * self.stride - self.before, self.stride)
        return pairs_reaching(position, range(0, self.span, self.dilation), starts)

    def steps(self, size: int, rounding: str = "floor") -> int:
        """How many windows fit an input of `size`. With "ceil", the last may overhang."""
        travel = size + self.before + self.after - self.span
        return (travel // self.stride if rounding == "floor" else -(-travel // self.stride)) + 1

    def covered(self, steps: int) -> int:
        """The size of the smallest input that `steps` windows fit."""
        return (steps - 1) * self.stride + self.span - self.before - self.after


def slides(
    taps: Sequence[int], padding: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> tuple[Slide, Slide]:
    """The vertical and the horizontal movement."""
    check_length("padding", padding, 4)
    check_positive_list("strides", strides, 2)
    check_positive_list("dilations", dilations, 2)
    return (
        Slide(taps[0], strides[0], dilations[0], padding[0], padding[1]),
        Slide(taps[1], strides[1], dilations[1], padding[2], padding[3]),
    )
