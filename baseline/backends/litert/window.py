"""Padding for convolution and pooling in LiteRT, whose builtins have only the schemes VALID and SAME."""

from collections.abc import Sequence
from typing import Any

from ai_edge_litert.schema_py_generated import Padding

from ...formats.lowering import is_same_padding, reach
from ...ops.window import Slide
from .model import Model, Value


def builtin_padding(slides: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> int | None:
    """Return VALID or SAME if it gives these windows on an image of `sizes` with `steps` outputs, or else None."""
    axes = list(zip(slides, sizes, steps))
    if all(slide.before == 0 and count == (size - slide.span) // slide.stride + 1 for slide, size, count in axes):
        return int(Padding.VALID)
    return int(Padding.SAME) if is_same_padding(slides, sizes, steps) else None


def pad_for_valid(model: Model, image: Value, slides: Sequence[Slide], steps: Sequence[int], fill: float) -> Value:
    """Return the NHWC image padded explicitly with `fill`, so that VALID padding gives these windows."""
    widths = [
        (slide.before, max(reach(slide, count) - slide.before - size, 0))
        for slide, size, count in zip(slides, image.shape[1:3], steps)
    ]
    return model.pad(image, [(0, 0), *widths, (0, 0)], fill)


def window_options(slides: Sequence[Slide], padding: int | None, **others: int) -> dict[str, Any]:
    """Return a builtin's padding and stride options, with `others` added. A `padding` of None means VALID."""
    scheme = Padding.VALID if padding is None else padding
    return {"padding": scheme, "strideH": slides[0].stride, "strideW": slides[1].stride, **others}
