"""Pooling."""

from dataclasses import replace
from typing import Any

from ...ops.window import pack, unpack
from ..draw import FAMILIES, Draw, Family
from ..values import Domain
from .common import INFINITE_ROWS, ORDERS, ORDERS_INTEGERS
from .windows import (
    DISPUTED,
    DISPUTES,
    LAYOUTS,
    MOVEMENT,
    ONE_WINDOW_ACROSS,
    SAME_PADDING,
    SIZES,
    draw_slides,
    each_same_padding,
    fitted,
    input_size,
    padded_to_keep,
    set_movement,
)


def _pool(draw: Draw) -> None:
    layout, both = draw["layout"] or "nchw", draw_slides(draw, pads_fit_window=True)
    height, width = (input_size(draw, role, slide) for role, slide in zip(("height", "width"), both))
    shape = draw.primary_input(
        pack(layout, n=draw.size("batches", 1, 1, 2), c=draw.size("channels", 2, 3), h=height, w=width)
    )
    sizes = unpack(shape, layout, "hw")
    if not draw["windowDimensions"]:
        both = [replace(slide, taps=size, dilation=1) for slide, size in zip(both, sizes)]
    elif "overhang" not in draw.recipe.choices:
        both = list(map(fitted, padded_to_keep(draw, both, sizes), sizes))
    draw.set(windowDimensions=[slide.taps for slide in both] if draw["windowDimensions"] else None)
    draw.set(
        outputSizes=[s.steps(size, draw["outputSizes"]) for s, size in zip(both, sizes)]
        if draw["outputSizes"]
        else None
    )
    set_movement(draw, both)


_POOLING = {
    **MOVEMENT,
    "windowDimensions": ("given", "given", "given", None),
    "layout": LAYOUTS,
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
    *SAME_PADDING,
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
        for x in LAYOUTS[1:]
    ),
    {"choices": _PADDED | {"padding": "beyond-window", "dilations": None}, "advisory": "window-in-padding"},
    *({"sizes": {"height": 17, "width": 19}, "choices": {"windowDimensions": None, "layout": x}} for x in LAYOUTS[1:]),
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
        SIZES,
        {"": Domain(reach=_reach)},
        _styles,
        ORDERS_INTEGERS,
        extras=_POOL_EXTRAS
        + (_integers if _name == "maxPool2d" else [])
        + DISPUTED
        + ONE_WINDOW_ACROSS
        + each_same_padding("layout"),
        disputes=DISPUTES,
        real_work={"window": "uneven"},
        long_input=lambda length: {
            "sizes": {"channels": 2, "height": 1, "width": length},
            "choices": {"windowDimensions": None},
        },
    )
