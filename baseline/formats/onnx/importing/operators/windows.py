"""ONNX's attributes for sliding windows, as WebNN's options."""

from collections.abc import Sequence
from dataclasses import replace

from .....ops.window import Slide
from ..values import refuse_unless

STILL = Slide(taps=1, stride=1, dilation=1, before=0, after=0)  # for the axis that makes 1-D data an image
WINDOW_ATTRIBUTES = ("auto_pad", "dilations", "kernel_shape", "pads", "strides")


def slides_of(
    sizes: Sequence[int],
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
    strides: Sequence[int] = (),
) -> list[Slide]:
    rank = len(sizes)
    pads = pads if pads and auto_pad == "NOTSET" else [0] * 2 * rank
    settings = zip(kernel_shape, strides or [1] * rank, dilations or [1] * rank, pads[:rank], pads[rank:], strict=True)
    slides = [Slide(*setting) for setting in settings]
    if auto_pad in ("NOTSET", "VALID"):
        return slides
    totals = [max(slide.covered(-(-size // slide.stride)) - size, 0) for slide, size in zip(slides, sizes)]
    return [padded_by(slide, total, auto_pad) for slide, total in zip(slides, totals)]


def padded_by(slide: Slide, total: int, auto_pad: str) -> Slide:
    refuse_unless(auto_pad in ("SAME_UPPER", "SAME_LOWER"), f"auto_pad={auto_pad!r} is unknown")
    before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    return replace(slide, before=before, after=total - before)


def options_of(slides: Sequence[Slide]) -> dict[str, list[int]]:
    both = [STILL, *slides][-2:]
    return {
        "padding": [side for slide in both for side in (slide.before, slide.after)],
        "strides": [slide.stride for slide in both],
        "dilations": [slide.dilation for slide in both],
    }
