"""Tensor layouts and sliding windows, shared by convolution and pooling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..core.data_types import Values
from ..core.reductions import Pairs
from ..support.integers import ceil_div
from .checks import check_length, check_positive_list
from .traits import Default

SLIDE_DEFAULTS: dict[str, Default] = {"padding": (0, 0, 0, 0), "strides": (1, 1), "dilations": (1, 1)}


def unpack(values: Sequence[Any], layout: str, order: str) -> tuple[Any, ...]:
    """Return sizes or coordinates that are stored in `layout`, in another `order`: unpack(shape, "nhwc", "nchw")."""
    return tuple([values[layout.index(letter)] for letter in order])


def pack(layout: str, **values: Any) -> tuple[Any, ...]:
    """Return sizes or coordinates, given by their letters, as a tuple in the order of `layout`."""
    return tuple([values[letter] for letter in layout])


@dataclass(frozen=True, slots=True)
class Slide:
    """How a window moves along one spatial axis. It has `taps` positions; `before` and `after` are the padding."""

    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        """The distance that the dilated window covers, from its first tap to its last."""
        return (self.taps - 1) * self.dilation + 1

    def position(self, step: Values, tap: Values) -> Values:
        """Return the input coordinate of a tap of window number `step`. In the padding it is outside the input."""
        return step * self.stride + tap * self.dilation - self.before

    def landing_on(self, position: Values, steps: int) -> Pairs:
        """Return the pairs (tap, step) whose coordinate is `position`, among the first `steps` windows."""
        starts = range(-self.before, steps * self.stride - self.before, self.stride)
        return Pairs(position, range(0, self.span, self.dilation), starts)

    def steps(self, size: int, rounding: str = "floor") -> int:
        """Return the number of windows along an input of this size. With "ceil", the last may overhang the padding."""
        travel = size + self.before + self.after - self.span
        return (travel // self.stride if rounding == "floor" else ceil_div(travel, self.stride)) + 1

    def covered(self, steps: int) -> int:
        """Return the size of the smallest input that has room for `steps` windows."""
        return (steps - 1) * self.stride + self.span - self.before - self.after


def slides(
    taps: Sequence[int], padding: Sequence[int], strides: Sequence[int], dilations: Sequence[int]
) -> tuple[Slide, Slide]:
    """Check the window options, and return how the window moves vertically and horizontally."""
    check_length("padding", padding, 4)
    check_positive_list("strides", strides, 2)
    check_positive_list("dilations", dilations, 2)
    return (
        Slide(taps[0], strides[0], dilations[0], padding[0], padding[1]),
        Slide(taps[1], strides[1], dilations[1], padding[2], padding[3]),
    )
