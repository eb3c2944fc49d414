"""Drawing the windows, strides, dilations and padding of test calls to convolution and pooling."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ...graph.disputes import STRIDE_ABOVE_SIZE, WINDOW_ABOVE_SIZE
from ...ops.window import Slide
from ...support.integers import ceil_div
from ..draw import Draw
from ..expressions import Value

LAYOUTS = (None, "nchw", "nhwc")
CHOICES = {
    "window": ("uneven", "1x1", "3x3", "row"),
    "padding": (None, "zeros", "even", "uneven", "one-side", "same"),
    "strides": (None, "ones", "even", "uneven"),
    "dilations": (None, "ones", "even", "uneven"),
}
_USUAL_WINDOWS = {"3x3": (3, 3), "3x1": (3, 1), "1x3": (1, 3), "2x2": (2, 2), "5x5": (5, 5)}
_ABOVE_ANY_SIZE = 11
SIZES = ("batches", "channels", "height", "width", "taps")


def draw_slides(draw: Draw, pads_fit_window: bool = False) -> list[Slide]:
    """Return the window, stride, dilation and padding of both spatial axes. "uneven" makes the two differ."""
    random = draw.random
    windows = {"uneven": random.sample((2, 3), 2), "row": random.sample((1, 4), 2), "1x1": (1, 1), **_USUAL_WINDOWS}
    taps = (2, min(draw.recipe.sizes["taps"], 19)) if "taps" in draw.recipe.sizes else windows[draw["window"]]
    strides, dilations = (
        {"even": (2, 2), "uneven": random.choice(choices)}.get(draw[key], (1, 1))
        for key, choices in (("strides", [(1, 2), (2, 1), (2, 3), (3, 2)]), ("dilations", [(1, 2), (2, 1), (1, 3)]))
    )
    paddings = {
        "even": (1, 1, 1, 1),
        "uneven": random.choice([(0, 1, 2, 0), (1, 2, 0, 1), (2, 0, 1, 2), (1, 0, 2, 1), (2, 1, 0, 2)]),
        "one-side": random.sample((1, 0, 0, 0), 4),
        "at-end": (0, 1, 0, 1),
        "beyond-window": (4, 0, 1, 5),
    }
    if draw["strides"] == "above-size":
        strides = (1, _ABOVE_ANY_SIZE)
    if draw["dilations"] == "above-size":
        taps, dilations = (1, taps[1]), (_ABOVE_ANY_SIZE, 1)
    pads = paddings.get(draw["padding"], (0, 0, 0, 0))
    slides = [Slide(taps[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]) for i in range(2)]
    if pads_fit_window and draw["padding"] != "beyond-window":
        slides = [replace(s, before=min(s.before, s.taps - 1), after=min(s.after, s.taps - 1)) for s in slides]
    return slides


def set_window_options(draw: Draw, slides: list[Slide]) -> None:
    """Set the options `padding`, `strides` and `dilations`, omitting those whose choice is None."""
    lists = {
        "padding": [amount for slide in slides for amount in (slide.before, slide.after)],
        "strides": [slide.stride for slide in slides],
        "dilations": [slide.dilation for slide in slides],
    }
    draw.set(**{key: values if draw[key] else None for key, values in lists.items()})


def input_size(draw: Draw, role: str, slide: Slide) -> int:
    """Return an image size that holds a few windows, often with a remainder that the last one does not reach."""
    if role in draw.recipe.sizes:
        return draw.recipe.sizes[role]
    slack = draw.random.randrange(slide.stride) if slide.stride < 2 or draw.random.random() < 0.3 else slide.stride - 1
    return max(slide.covered(draw.size(role, 2, 3)) + slack, 1)


def fitted(slide: Slide, size: int) -> Slide:
    """Return the window, shortened until it fits an axis of this size."""
    while slide.taps > 1 and slide.steps(size) < 1:
        slide = replace(slide, taps=slide.taps - 1)
    return slide


def with_same_padding(draw: Draw, slides: list[Slide], sizes: Sequence[int]) -> list[Slide]:
    """Return the windows with TensorFlow's SAME padding if the choice "padding" is "same", or else unchanged."""
    if draw["padding"] != "same":
        return slides
    totals = [max((ceil_div(size, s.stride) - 1) * s.stride + s.span - size, 0) for s, size in zip(slides, sizes)]
    return [replace(slide, before=total // 2, after=total - total // 2) for slide, total in zip(slides, totals)]


DISPUTES = {(key, "above-size"): STRIDE_ABOVE_SIZE for key in ("strides", "dilations")}
DISPUTES["overhang", "above-size"] = WINDOW_ABOVE_SIZE
DISPUTED: list[dict[str, Any]] = [
    {"plain": True, "sizes": {"height": 3, "width": 3}, "choices": {"dilations": "above-size"}},
    {"plain": True, "sizes": {"height": 3, "width": 1}, "choices": {"strides": "above-size"}},
]
# SAME padding where one axis has a single window, and the other is really padded.
ONE_WINDOW_ACROSS: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"height": 4, "width": 3},
        "choices": {"strides": "above-size", "window": x, "padding": "same"},
    }
    for x in ("3x3", "3x1")
]
# Explicit padding that equals TensorFlow's SAME, which many engines recognize and send to another kernel.
SAME_PADDING: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"height": 4, "width": 6},
        "choices": {"window": "3x3", "padding": padding, "strides": strides},
    }
    for padding, strides in (("even", None), ("at-end", "even"))
]


def each_same_padding(layout_option: str, **choices: Any) -> list[dict[str, Any]]:
    """Return cases with SAME padding for several windows.

    At stride 2, an odd image size is padded on both sides, and an even one only at the end.
    """
    return [
        {
            "plain": True,
            "sizes": {"batches": 1, "channels": 2, "height": height, "width": width},
            "choices": {"window": window, "padding": "same", "strides": strides, layout_option: layout, **choices}
            | {"constants": "weights"},
        }
        for window, (strides, height, width, layout) in product(
            _USUAL_WINDOWS, [(None, 3, 4, "nhwc"), ("even", 4, 4, "nchw"), ("even", 5, 6, "nhwc")]
        )
    ]


def fitted_window(
    x: Value, taps: tuple[int, int], padding: Sequence[int] = (0, 0, 0, 0), stride: int = 1, dilation: int = 1
) -> tuple[list[int], dict[str, list[int]]]:
    """Return a window and its options `padding`, `strides` and `dilations`, each reduced until it fits the image."""
    slides = []
    for i, size in enumerate(map(x.size, "hw")):
        before, after = padding[2 * i : 2 * i + 2]
        padded = before + size + after
        slides.append(fitted(Slide(taps[i], min(stride, padded), min(dilation, padded), before, after), size))
    options = {"strides": [s.stride for s in slides], "dilations": [s.dilation for s in slides]}
    return [slide.taps for slide in slides], {"padding": list(padding), **options}
