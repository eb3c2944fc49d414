"""Padding for sliding windows on NHWC images. LiteRT's builtins know only VALID and SAME."""

from collections.abc import Sequence
from typing import Any

from ai_edge_litert.schema_py_generated import Padding

from ...formats.lowering import is_same_padding, reach
from ...ops.window import Slide
from .model import Model, Value


def builtin_padding(both: Sequence[Slide], sizes: Sequence[int], steps: Sequence[int]) -> int | None:
    """The padding scheme that places these windows, if there is one."""
    axes = list(zip(both, sizes, steps))
    if all(slide.before == 0 and count == (size - slide.span) // slide.stride + 1 for slide, size, count in axes):
        return int(Padding.VALID)
    return int(Padding.SAME) if is_same_padding(both, sizes, steps) else None


def pad_for_valid(model: Model, image: Value, both: Sequence[Slide], steps: Sequence[int], fill: float) -> Value:
    """The image, padded so that the VALID scheme places these windows."""
    widths = [
        (slide.before, max(reach(slide, count) - slide.before - size, 0))
        for slide, size, count in zip(both, image.shape[1:3], steps)
    ]
    return model.pad(image, [(0, 0), *widths, (0, 0)], fill)


def window_options(both: Sequence[Slide], padding: int | None, **others: int) -> dict[str, Any]:
    scheme = Padding.VALID if padding is None else padding
    return {"padding": scheme, "strideH": both[0].stride, "strideW": both[1].stride, **others}
