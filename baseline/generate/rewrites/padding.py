"""Test graphs with a `pad` before a convolution or a pooling, which an optimizer merges into the latter."""

from itertools import product

from ...ops.window import pack
from ..sketch import Sketch
from .registry import IMAGE, drawn, rewrite

_PAD_MODES = [("constant", 0), ("constant", 1.5), ("edge", 0), ("reflection", 0)]


@rewrite(
    "pad",
    IMAGE,
    [(op, *mode) for op in ("maxPool2d", "averagePool2d", "l2Pool2d", "conv2d") for mode in _PAD_MODES],
    values="negative",
)
def _pad_before(sketch: Sketch, x: str, operator: str, mode: str, value: float) -> None:
    layout = sketch.layout or sketch.random.choice(("nchw", "nchw", "nhwc"))
    before, after = (
        [int(letter in letters) for letter in layout] for letters in ("hw", sketch.random.choice(("h", "hw")))
    )
    padded = sketch.call("pad", input=x, beginningPadding=before, endingPadding=after, mode=mode, value=value)
    window = {"window": "uneven", "windowDimensions": "given", "dilations": None, "outputSizes": None}
    window |= {"padding": sketch.random.choice((None, "one-side")), "outputShapeRounding": None}
    drawn(sketch, operator, padded, **window, **{"inputLayout" if operator == "conv2d" else "layout": layout})


_PAD_SIDES = {"even": (1, 1, 1, 1), "end": (0, 1, 0, 1), "uneven": (1, 0, 2, 1)}
_WINDOWS = [("conv2d", "floor"), *product(("maxPool2d", "averagePool2d", "l2Pool2d"), ("floor", "ceil"))]


@rewrite(
    "pad",
    (1, 3, 4, 2),
    [(*window, sides, own) for window, sides, own in product(_WINDOWS, _PAD_SIDES, ("unpadded", "padded"))],
    values="negative",
    varied=False,
)
def _zeros_before(sketch: Sketch, x: str, operator: str, rounding: str, sides: str, own: str) -> None:
    """Pad with zeros before a window. Merging the two is right for a convolution, and wrong for a pooling."""
    layout, (top, bottom, left, right) = sketch.layout or "nchw", _PAD_SIDES[sides]
    before, after = pack(layout, n=0, c=0, h=top, w=left), pack(layout, n=0, c=0, h=bottom, w=right)
    padded = sketch.call("pad", input=x, beginningPadding=list(before), endingPadding=list(after))
    window = {"window": "3x3", "windowDimensions": "given", "strides": "even", "dilations": None, "outputSizes": None}
    window |= {"padding": "even" if own == "padded" else None, "outputShapeRounding": rounding}
    drawn(sketch, operator, padded, **window, layout=layout, inputLayout=layout)
