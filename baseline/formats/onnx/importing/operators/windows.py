"""Converting ONNX's attributes for sliding windows into WebNN's options."""

from collections.abc import Sequence
from dataclasses import replace

from .....ops.window import Slide
from .....support.integers import ceil_div
from ..values import refuse_unless

UNIT_SLIDE = Slide(taps=1, stride=1, dilation=1, before=0, after=0)  # for the axis that makes 1-D data an image


def slides_of(
    sizes: Sequence[int],
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> list[Slide]:
    """Return the sliding window of each spatial axis, with `auto_pad` turned into explicit padding."""
    rank = len(sizes)
    pads = pads if pads and auto_pad == "NOTSET" else [0] * 2 * rank
    settings = zip(kernel_shape, strides or [1] * rank, dilations or [1] * rank, pads[:rank], pads[rank:], strict=True)
    slides = [Slide(*setting) for setting in settings]
    if auto_pad in ("NOTSET", "VALID"):
        return slides
    totals = [max(slide.covered(ceil_div(size, slide.stride)) - size, 0) for slide, size in zip(slides, sizes)]
    return [padded_by(slide, total, auto_pad) for slide, total in zip(slides, totals)]


def padded_by(slide: Slide, total: int, auto_pad: str) -> Slide:
    """Return the window with `total` padding split between both ends. `auto_pad` says which end gets the odd one."""
    refuse_unless(auto_pad in ("SAME_UPPER", "SAME_LOWER"), f"auto_pad={auto_pad!r} is unknown")
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return replace(slide, before=before, after=total - before)


def options_of(slides: Sequence[Slide]) -> dict[str, list[int]]:
    """Return WebNN's padding, strides and dilations. A 1-D window becomes the width of an image of height 1."""
    height_and_width = [UNIT_SLIDE, *slides][-2:]
    return {
        "padding": [side for slide in height_and_width for side in (slide.before, slide.after)],
        "strides": [slide.stride for slide in height_and_width],
        "dilations": [slide.dilation for slide in height_and_width],
    }
