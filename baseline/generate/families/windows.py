"""Convolution and pooling."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ...graph.disputes import STRIDE_ABOVE_SIZE, WINDOW_ABOVE_SIZE
from ...ops.window import Slide, pack, unpack
from ..draw import FAMILIES, Draw, Family
from ..values import Domain
from .common import INFINITE_ROWS, ORDERS, ORDERS_INTEGERS, PRESENT

_LAYOUTS = (None, "nchw", "nhwc")
_MOVEMENT = {
    "window": ("uneven", "1x1", "3x3", "row"),
    "padding": (None, "zeros", "even", "uneven", "one-side", "same"),
    "strides": (None, "ones", "even", "uneven"),
    "dilations": (None, "ones", "even", "uneven"),
}
_OTHER_WINDOWS = {"3x1": (3, 1), "1x3": (1, 3), "2x2": (2, 2), "5x5": (5, 5)}
_ABOVE_ANY_SIZE = 11
_SIZES = ("batches", "channels", "height", "width", "taps")
_GROUPS = (None, "one", "two", "depthwise", "multiplier")


def _slides(draw: Draw, pads_fit_window: bool = False) -> list[Slide]:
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


def _set_movement(draw: Draw, both: list[Slide]) -> None:
    lists = {
        "padding": [amount for slide in both for amount in (slide.before, slide.after)],
        "strides": [slide.stride for slide in both],
        "dilations": [slide.dilation for slide in both],
    }
    draw.set(**{key: values if draw[key] else None for key, values in lists.items()})


def _input_size(draw: Draw, role: str, slide: Slide) -> int:
    """Room for a few windows, and often a remainder that the last one does not reach."""
    if role in draw.recipe.sizes:
        return draw.recipe.sizes[role]
    slack = draw.random.randrange(slide.stride) if slide.stride < 2 or draw.random.random() < 0.3 else slide.stride - 1
    return max(
        slide.covered(draw.size(role, 2, 3)) + slack,
        1,
    )


def _fitted(slide: Slide, size: int) -> Slide:
    while slide.taps > 1 and slide.steps(size) < 1:
        slide = replace(slide, taps=slide.taps - 1)
    return slide


def _padded_to_keep(draw: Draw, both: list[Slide], sizes: Sequence[int]) -> list[Slide]:
    """For the choice "same": TensorFlow's padding, which gives a window for each stride that starts in the image."""
    if draw["padding"] != "same":
        return both
    totals = [max((-(-size // s.stride) - 1) * s.stride + s.span - size, 0) for s, size in zip(both, sizes)]
    return [replace(slide, before=total // 2, after=total - total // 2) for slide, total in zip(both, totals)]


def _grouping(draw: Draw, channels: int) -> int:
    if draw["groups"] in ("depthwise", "multiplier"):
        return channels
    return next((n for n in (2, 3) if channels % n == 0), 1) if draw["groups"] == "two" else 1


def _convolution(draw: Draw) -> None:
    transposed, layout, both = "outputPadding" in draw.operator.parameters, draw["inputLayout"] or "nchw", _slides(draw)
    channels = draw.size("channels", *{"two": (4,)}.get(draw["groups"], (2, 3)))
    if transposed:
        height, width = draw.size("height", 2, 3), draw.size("width", 2, 3, 4)
    else:
        height, width = (_input_size(draw, role, slide) for role, slide in zip(("height", "width"), both))
    shape = draw.lead(pack(layout, n=draw.size("batches", 1, 1, 2), c=channels, h=height, w=width))
    _, channels, *sizes = unpack(shape, layout, "nchw")
    groups = _grouping(draw, channels)
    each = 1 if draw["groups"] == "depthwise" and "outputs" not in draw.recipe.sizes else draw.size("outputs", 2, 3)
    each = max(1, each // groups) if each > 5 else each
    both = _padded_to_keep(draw, both, [n * s.stride for n, s in zip(sizes, both)] if transposed else sizes)
    if transposed:
        both = [s if s.covered(size) > 0 else replace(s, before=0, after=0) for s, size in zip(both, sizes)]
        _set_output_size(draw, both, sizes)
        filter_shape = pack(draw["filterLayout"] or "iohw", i=channels, o=each, h=both[0].taps, w=both[1].taps)
    else:
        both = list(map(_fitted, both, sizes))
        layout = draw["filterLayout"] or "oihw"
        filter_shape = pack(layout, o=each * groups, i=channels // groups, h=both[0].taps, w=both[1].taps)
    draw.operand("filter", filter_shape)
    draw.optional("bias", [each * groups])
    draw.set(groups=groups if draw["groups"] else None)
    _set_movement(draw, both)


def _set_output_size(draw: Draw, both: list[Slide], sizes: list[int]) -> None:
    extra = [slide.stride - 1 for slide in both]
    if extra[0] == extra[1]:
        extra[draw.random.randrange(2)] = 0
    kind = draw["output"]
    if kind in ("zero-padding", "padding", "sizes-and-padding"):
        draw.set(outputPadding=extra if kind == "padding" else [0, 0] if kind == "zero-padding" else extra[::-1])
    if kind in ("sizes", "sizes-and-padding"):
        draw.set(outputSizes=[slide.covered(size) + more for slide, size, more in zip(both, sizes, extra)])


_DISPUTES = {(key, "above-size"): STRIDE_ABOVE_SIZE for key in ("strides", "dilations")}
_DISPUTES["overhang", "above-size"] = WINDOW_ABOVE_SIZE
_DISPUTED: list[dict[str, Any]] = [
    {"plain": True, "sizes": {"height": 3, "width": 3}, "choices": {"dilations": "above-size"}},
    {"plain": True, "sizes": {"height": 3, "width": 1}, "choices": {"strides": "above-size"}},
]
# TensorFlow's "same" padding, which many engines recognize and then treat in their own way.
_SAME_PADDING: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"height": 4, "width": 6},
        "choices": {"window": "3x3", "padding": padding, "strides": strides},
    }
    for padding, strides in (("even", None), ("at-end", "even"))
]


def _each_same_padding(layout_option: str, **choices: Any) -> list[dict[str, Any]]:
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


def _one_channel(filter_layouts: Sequence[str | None]) -> list[dict[str, Any]]:
    """It looks like a depthwise convolution, and several layouts of it look alike."""
    return [
        {"plain": True, "sizes": {"channels": 1}, "choices": {"inputLayout": layout, "filterLayout": filter_layout}}
        for layout, filter_layout in product(_LAYOUTS[1:], filter_layouts)
    ]


# The shapes of real networks, for which engines keep kernels of their own: Winograd, pointwise and depthwise.
_SPECIALIZED: list[dict[str, Any]] = [
    {
        "plain": True,
        "sizes": {"batches": 1, "channels": channels, "height": height, "width": width, "outputs": outputs},
        "choices": {"window": window, "inputLayout": layout, "bias": True, "constants": "weights", **choices},
    }
    for layout in _LAYOUTS[1:]
    for window, channels, height, width, outputs, choices in [
        ("3x3", 2, 7, 9, 2, {}),
        ("3x3", 2, 6, 7, 3, {"padding": "even"}),
        ("3x3", 3, 7, 10, 5, {"padding": "even", "strides": "even"}),
        ("3x3", 9, 4, 5, 1, {"padding": "even", "groups": "depthwise"}),
        ("1x1", 9, 3, 5, 11, {}),
    ]
] + [{"choices": {"padding": "beyond-window", "window": "uneven", "bias": True}}]
# An infinity between the taps must not be seen. Not with dense 3x3 filters, where Winograd's method would spread it.
_SKIPPED = [{"values": "one-infinity", "plain": True, "choices": {key: "even"}} for key in ("dilations", "strides")]
_CONVOLVES = {"large": "", "small-whole": "", "zeros": "", "infinities": "infinity-times-zero"}
for _name, _choices in (
    ("conv2d", {"filterLayout": (None, "oihw", "hwio", "ohwi", "ihwo")}),
    (
        "convTranspose2d",
        {
            "filterLayout": (None, "iohw", "hwoi", "ohwi"),
            "output": (None, "zero-padding", "padding", "sizes", "sizes-and-padding"),
        },
    ),
):
    FAMILIES[_name] = Family(
        _convolution,
        {**_MOVEMENT, "groups": _GROUPS, "inputLayout": _LAYOUTS, **_choices, "bias": PRESENT},
        (*_SIZES, "outputs"),
        {"filter": Domain(-2, 2)},
        _CONVOLVES,
        unstyled=("filter", "bias"),
        extras=[
            *_SKIPPED,
            *_SAME_PADDING,
            *(_SPECIALIZED + _each_same_padding("inputLayout", groups="depthwise") if _name == "conv2d" else []),
            *_each_same_padding("inputLayout"),
            *_one_channel(_choices["filterLayout"][1:]),
            *_DISPUTED,
        ],
        disputes=_DISPUTES,
    )


def _pool(draw: Draw) -> None:
    layout, both = draw["layout"] or "nchw", _slides(draw, pads_fit_window=True)
    height, width = (_input_size(draw, role, slide) for role, slide in zip(("height", "width"), both))
    shape = draw.lead(pack(layout, n=draw.size("batches", 1, 1, 2), c=draw.size("channels", 2, 3), h=height, w=width))
    sizes = unpack(shape, layout, "hw")
    if not draw["windowDimensions"]:
        both = [replace(slide, taps=size, dilation=1) for slide, size in zip(both, sizes)]
    elif "overhang" not in draw.recipe.choices:
        both = list(map(_fitted, _padded_to_keep(draw, both, sizes), sizes))
    draw.set(windowDimensions=[slide.taps for slide in both] if draw["windowDimensions"] else None)
    draw.set(
        outputSizes=[s.steps(size, draw["outputSizes"]) for s, size in zip(both, sizes)]
        if draw["outputSizes"]
        else None
    )
    _set_movement(draw, both)


_POOLING = {
    **_MOVEMENT,
    "windowDimensions": ("given", "given", "given", None),
    "layout": _LAYOUTS,
    "outputShapeRounding": (None, "floor", "ceil"),
    "outputSizes": (None, None, "floor", "ceil"),
}
_PADDED = {"padding": "uneven", "window": "3x3", "windowDimensions": "given"}
_OVERHANG = {"strides": "even", "outputShapeRounding": "ceil", "outputSizes": None, "windowDimensions": "given"}
_POOL_EXTRAS: list[dict[str, Any]] = [
    *({"values": "negative", "choices": _PADDED, "data_type": data_type} for data_type in ("float32", "float16")),
    {"values": "negative", "choices": _OVERHANG | {"padding": None, "window": "uneven"}},
    {"values": "minus-infinities", "choices": _PADDED},
    {"values": "row-of-minus-infinities", "choices": _PADDED, "plain": True},
    {"values": "row-of-minus-infinities", "choices": {"windowDimensions": None}, "plain": True},
    *_SAME_PADDING,
    {
        "plain": True,
        "sizes": {"height": 2, "width": 4},
        "choices": _OVERHANG | {"window": "3x3", "overhang": "above-size"},
    },
    # The last window starts in the padding. Its value is open, but the output's shape is not.
    *(
        {
            "plain": True,
            "sizes": {"height": 5, "width": 7},
            "choices": _OVERHANG | {"window": "2x2", "padding": "even", "layout": x},
        }
        for x in _LAYOUTS[1:]
    ),
    {"choices": _PADDED | {"padding": "beyond-window", "dilations": None}, "advisory": "window-in-padding"},
    *({"sizes": {"height": 17, "width": 19}, "choices": {"windowDimensions": None, "layout": x}} for x in _LAYOUTS[1:]),
]
_AVERAGES = {
    "wide": "",
    "one-infinity": "",
    "negative": "",
    "large": "",
    "infinities": "",
    "nans": "nan",
    "overflowing": "accumulator",
}
for _name, _styles, _reach in (
    ("averagePool2d", _AVERAGES, 0.5),
    ("l2Pool2d", _AVERAGES, 0.3),
    ("maxPool2d", ORDERS | INFINITE_ROWS, 1),
):
    _integers = [{"values": "negative", "choices": _PADDED, "data_type": x} for x in ("int8", "int32", "int64")]
    FAMILIES[_name] = Family(
        _pool,
        _POOLING,
        _SIZES,
        {"": Domain(reach=_reach)},
        _styles,
        ORDERS_INTEGERS,
        extras=_POOL_EXTRAS + (_integers if _name == "maxPool2d" else []) + _DISPUTED + _each_same_padding("layout"),
        disputes=_DISPUTES,
    )
