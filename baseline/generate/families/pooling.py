"""How the test generators call the pooling operators."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...ops.window import pack, unpack
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Setting, Settings
from ..values import Domain
from . import windows
from .common import INFINITE_ROWS, INTEGER_ORDER_STYLES, ORDER_STYLES


def _pool(draw: Draw) -> None:
    layout, slides = draw["layout"] or "nchw", windows.draw_slides(draw, pads_fit_window=True)
    height, width = (windows.input_size(draw, role, slide) for role, slide in zip(("height", "width"), slides))
    shape = draw.primary_input(
        pack(layout, n=draw.size("batches", 1, 1, 2), c=draw.size("channels", 2, 3), h=height, w=width)
    )
    sizes = unpack(shape, layout, "hw")
    if not draw["windowDimensions"]:
        slides = [replace(slide, taps=size, dilation=1) for slide, size in zip(slides, sizes)]
    elif "overhang" not in draw.recipe.choices:
        slides = list(map(windows.fitted, windows.with_same_padding(draw, slides, sizes), sizes))
    draw.set(windowDimensions=[slide.taps for slide in slides] if draw["windowDimensions"] else None)
    if draw["outputSizes"]:
        draw.set(outputSizes=[slide.steps(size, draw["outputSizes"]) for slide, size in zip(slides, sizes)])
    windows.set_window_options(draw, slides)


_POOLING = {
    **windows.CHOICES,
    "windowDimensions": ("given", "given", "given", None),
    "layout": windows.LAYOUTS,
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
    *windows.SAME_PADDING,
    {
        "plain": True,
        "sizes": {"height": 2, "width": 4},
        "choices": _OVERHANG | {"window": "3x3", "overhang": "above-size"},
    },
    # The last window starts in the padding. The spec leaves its value open, but not the output's shape.
    *(
        {
            "plain": True,
            "sizes": {"height": 5, "width": 7},
            "choices": _OVERHANG | {"window": "2x2", "padding": "even", "layout": x},
        }
        for x in windows.LAYOUTS[1:]
    ),
    {"choices": _PADDED | {"padding": "beyond-window", "dilations": None}, "advisory": "window-in-padding"},
    *(
        {"sizes": {"height": 17, "width": 19}, "choices": {"windowDimensions": None, "layout": x}}
        for x in windows.LAYOUTS[1:]
    ),
]
_AVERAGE_STYLES = {
    "wide": "",
    "one-infinity": "",
    "negative": "",
    "large": "",
    "infinities": "",
    "nans": "nan",
    "overflowing": "accumulator",
}
for _name, _styles, _reach in (
    ("averagePool2d", _AVERAGE_STYLES, 0.5),
    ("l2Pool2d", _AVERAGE_STYLES, 0.3),
    ("maxPool2d", ORDER_STYLES | INFINITE_ROWS, 1),
):
    _integers = [{"values": "negative", "choices": _PADDED, "data_type": x} for x in ("int8", "int32", "int64")]
    FAMILIES[_name] = Family(
        _pool,
        _POOLING,
        windows.SIZES,
        {"": Domain(reach=_reach)},
        _styles,
        INTEGER_ORDER_STYLES,
        extras=_POOL_EXTRAS
        + (_integers if _name == "maxPool2d" else [])
        + windows.DISPUTED
        + windows.ONE_WINDOW_ACROSS
        + windows.each_same_padding("layout"),
        disputes=windows.DISPUTES,
        real_work={"window": "uneven"},
        long_input=lambda length: {
            "sizes": {"channels": 2, "height": 1, "width": length},
            "choices": {"windowDimensions": None},
        },
    )


def window(x: Value, taps: tuple[int, int], padding: Sequence[int], rounding: str = "floor", **steps: int) -> Arguments:
    """Return the arguments of a pool. `steps` are its `stride` and `dilation`."""
    sizes, options = windows.fitted_window(x, taps, padding, **steps)
    return {"windowDimensions": sizes, "layout": x.layout, "outputShapeRounding": rounding, **options}


_WINDOWS: dict[str, Setting] = {
    "": partial(window, taps=(2, 3), padding=(1, 0, 1, 1)),
    "halving": partial(window, taps=(2, 2), padding=(0, 0, 0, 0), stride=2),
    "ceil": partial(window, taps=(3, 3), padding=(1, 1, 1, 1), stride=2, rounding="ceil"),
    "global": lambda x: {"layout": x.layout},
}
SETTINGS["maxPool2d"] = Settings("pooling", _WINDOWS, lambda x: {"windowDimensions": [1, 1]}, leads=True)
SETTINGS["averagePool2d"] = Settings("pooling", _WINDOWS, lambda x: {"windowDimensions": [1, 1]})
SETTINGS["l2Pool2d"] = Settings("pooling", {"": _WINDOWS[""]})
