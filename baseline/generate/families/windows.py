"""Sliding windows, as convolution and pooling draw them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ...graph.disputes import STRIDE_ABOVE_SIZE, WINDOW_ABOVE_SIZE
from ...ops.window import Slide
from ..draw import Draw

LAYOUTS = (None, "nchw", "nhwc")
MOVEMENT = {
    "window": ("uneven", "1x1", "3x3", "row"),
    "padding": (None, "zeros", "even", "uneven", "one-side", "same"),
    "strides": (None, "ones", "even", "uneven"),
    "dilations": (None, "ones", "even", "uneven"),
}
_OTHER_WINDOWS = {"3x1": (3, 1), "1x3": (1, 3), "2x2": (2, 2), "5x5": (5, 5)}
_ABOVE_ANY_SIZE = 11
SIZES = ("batches", "channels", "height", "width", "taps")


def draw_slides(draw: Draw, pads_fit_window: bool = False) -> list[Slide]:
    """Different on each axis and each side, where the choice is "uneven"."""
    random = draw.random
    windows = {
        "uneven": random.sample((2, 3), 2),
        "1x1": (1, 1),
        "3x3": (3, 3),
        "row": random.sample((1, 4), 2),
    } | _OTHER_WINDOWS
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
    both = [Slide(taps[i], strides[i], dilations[i], pads[2 * i], pads[2 * i + 1]) for i in range(2)]
    if pads_fit_window and draw["padding"] != "beyond-window":
        both = [replace(s, before=min(s.before, s.taps - 1), after=min(s.after, s.taps - 1)) for s in both]
    return both


def set_movement(draw: Draw, both: list[Slide]) -> None:
    lists = {
        "padding": [amount for slide in both for amount in (slide.before, slide.after)],
        "strides": [slide.stride for slide in both],
        "dilations": [slide.dilation for slide in both],
    }
    draw.set(**{key: values if draw[key] else None for key, values in lists.items()})


def input_size(draw: Draw, role: str, slide: Slide) -> int:
    """Room for a few windows, and often a remainder that the last one does not reach."""
    if role in draw.recipe.sizes:
        return draw.recipe.sizes[role]
    slack = draw.random.randrange(slide.stride) if slide.stride < 2 or draw.random.random() < 0.3 else slide.stride - 1
    return max(slide.covered(draw.size(role, 2, 3)) + slack, 1)


def fitted(slide: Slide, size: int) -> Slide:
    while slide.taps > 1 and slide.steps(size) < 1:
        slide = replace(slide, taps=slide.taps - 1)
    return slide


def padded_to_keep(draw: Draw, both: list[Slide], sizes: Sequence[int]) -> list[Slide]:
    """For the choice "same": TensorFlow's padding, which gives a window for each stride that starts in the image."""
    if draw["padding"] != "same":
        return both
    totals = [max((-(-size // s.stride) - 1) * s.stride + s.span - size, 0) for s, size in zip(both, sizes)]
    return [replace(slide, before=total // 2, after=total - total // 2) for slide, total in zip(both, totals)]


DISPUTES = {(key, "above-size"): STRIDE_ABOVE_SIZE for key in ("strides", "dilations")}
DISPUTES["overhang", "above-size"] = WINDOW_ABOVE_SIZE
DISPUTED: list[dict[str, Any]] = [
    {"plain": True, "sizes": {"height": 3, "width": 3}, "choices": {"dilations": "above-size"}},
    {"plain": True, "sizes": {"height": 3, "width": 1}, "choices": {"strides": "above-size"}},
]
# TensorFlow's padding, where one axis has a single window and the other is really padded.
ONE_WINDOW_ACROSS: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"height": 4, "width": 3},
        "choices": {"strides": "above-size", "window": x, "padding": "same"},
    }
    for x in ("3x3", "3x1")
]
# TensorFlow's "same" padding, which many engines recognize and then treat in their own way.
SAME_PADDING: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"height": 4, "width": 6},
        "choices": {"window": "3x3", "padding": padding, "strides": strides},
    }
    for padding, strides in (("even", None), ("at-end", "even"))
]


def each_same_padding(layout_option: str, **choices: Any) -> list[dict[str, Any]]:
    """At stride 2, the odd side of the image is padded evenly, and the even side only at its end."""
    return [
        {
            "plain": True,
            "sizes": {"batches": 1, "channels": 2, "height": height, "width": width},
            "choices": {"window": window, "padding": "same", "strides": strides, layout_option: layout, **choices}
            | {"constants": "weights"},
        }
        for window, (strides, height, width, layout) in product(
            ("3x3", *_OTHER_WINDOWS), [(None, 3, 4, "nhwc"), ("even", 4, 4, "nchw"), ("even", 5, 6, "nhwc")]
        )
    ]
