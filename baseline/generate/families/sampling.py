"""How the test generators call `resample2d` and `cropAndResize`."""

import math
from functools import partial

from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Settings
from ..values import Domain

_AXES = {"height-width": [2, 3], "nhwc": [1, 2], "leading": [0, 1], "swapped": [3, 2], "apart": [1, 3]}
_SCALES: dict[str, list[tuple[float, float]]] = {
    "double": [(2, 2)],
    "same": [(1, 1)],
    "half": [(0.5, 0.5), (0.25, 0.5)],
    "uneven": [(2, 3), (3, 1), (1, 2)],
    "fraction": [(1.5, 0.75), (1.3, 1.7), (0.7, 1.45)],
}
_SAMPLING_STYLES = {"large": "", "negative": "", "infinities": "", "nans": "nan"}


def _resample(draw: Draw) -> None:
    axes, scales = _AXES.get(draw["axes"], [2, 3]), draw.random.choice(_SCALES[draw["ratio"]])
    shape = [draw.size("batches", 1, 2)] * 4
    shape[draw.random.choice([axis for axis in range(4) if axis not in axes])] = draw.size("other", 2, 1)
    for axis, role in zip(axes, ("height", "width")):
        shape[axis] = draw.size(role, *((4, 6, 8) if draw["ratio"] == "half" else (2, 3, 5)))
    old = [draw.primary_input(shape)[axes[0]], draw.sketch.tensors[draw.arguments["input"]].shape[axes[1]]]
    # Avoid a scaled size that is nearly an integer, where float32 and float64 could round down differently.
    factors = [s if n * s >= 1 and (s * 4 % 1 == 0 or 0.01 < n * s % 1 < 0.99) else 1 for n, s in zip(old, scales)]
    sizes = [math.floor(n * s) for n, s in zip(old, factors)]
    if draw["by"] == "to-one":
        sizes[draw.random.randrange(2)] = 1
    draw.set(axes=axes if draw["axes"] else None, sizes=sizes if draw["by"] in ("sizes", "both", "to-one") else None)
    draw.set(scales={"scales": factors, "both": [3, 0.5]}.get(draw["by"]))


FAMILIES["resample2d"] = Family(
    _resample,
    {
        "mode": (None, "nearest-neighbor", "linear", "linear"),
        "ratio": tuple(_SCALES),
        "by": ("scales", "sizes", "both", "to-one"),
        "axes": (None, *_AXES),
    },
    ("height", "width", "other"),
    styles=_SAMPLING_STYLES,
    integer_styles={"wide": ""},
    extras=[
        {"choices": {"by": None}},
        *(  # as models resize their images
            {"choices": {"mode": mode, "ratio": "double", "by": by, "axes": axes}}
            for mode in ("nearest-neighbor", "linear")
            for by in ("scales", "sizes")
            for axes in ("height-width", "nhwc")
        ),
        *(
            {"sizes": {"width": 259}, "choices": {"mode": mode, "ratio": "fraction"}, "plain": True}
            for mode in ("linear", None)
        ),
        *(
            {"data_type": x, "values": "wide", "choices": {"mode": "linear", "ratio": "uneven"}}
            for x in ("int8", "uint8")
        ),
    ],
    real_work={"ratio": "double"},
    long_input=lambda length: {"sizes": {"width": length}},
)

_BOXES: dict[str, list[float]] = {
    "whole": [0, 0, 1, 1],
    "strip": [0, 0.25, 1, 0.75],
    "flipped": [1, 0.75, 0.25, 0],
    "outside": [-0.5, 0.25, 0.75, 1.5],
    "point": [0.25, 0.625, 0.25, 0.625],
}


def _crop(draw: Draw) -> None:
    shape = (
        draw.size("images", 2, 3),
        draw.size("height", 3, 4),
        draw.size("width", 5, 6),
        draw.size("channels", 1, 2),
    )
    images = draw.primary_input(shape)[0]
    count = draw.size("boxes", 2, 3)
    drawn = draw.values("boxes", 4 * count, "float32")
    boxes = (_BOXES | {"overhanging-strip": [0.1875, 0.75, 0.75, 1.25]}).get(draw["box"], drawn[:4]) + drawn[4:]
    draw.operand("boxes", [count, 4], boxes, draw["boxType"])
    indices = [images - 1, *draw.random.choices(range(images), k=count - 1)]
    draw.operand("boxIndices", [count], indices, draw["indexType"])
    draw.set(cropSize={"wide": [2, 3], "tall": [5, 3], "one": [1, 1], "row": [1, 4], "column": [3, 1]}[draw["crop"]])


FAMILIES["cropAndResize"] = Family(
    _crop,
    {
        "box": (*_BOXES, "random"),
        "crop": ("wide", "tall", "one", "row", "column"),
        "method": (None, "bilinear", "nearest"),
        "extrapolationValue": (None, 0, 0.5, -7.25),
        "boxType": ("float32",) * 7 + ("float16",),
        "indexType": ("int32",) * 10 + ("uint32", "int64"),
    },
    ("images", "height", "width", "channels", "boxes"),
    {"boxes": Domain(-0.1, 1.1)},
    _SAMPLING_STYLES,
    unstyled=["boxes"],
    extras=[
        {
            "sizes": {"images": 1, "height": 3, "width": 5, "channels": 1, "boxes": 1},
            "choices": {"box": "strip", "crop": "wide", "method": None, "boxType": "float32", "indexType": "int32"},
        },
        # Crops with one sample for each pixel, which kernels turn into a copy.
        *(
            {
                "plain": True,
                "sizes": {"height": 5, "width": 5},
                "choices": {"box": box, "crop": "wide", "method": method},
            }
            for box in ("strip", "overhanging-strip")
            for method in ("bilinear", "nearest")
        ),
    ],
    real_work={"box": "strip"},
    long_input=lambda length: {"sizes": {"height": 2, "width": 2, "channels": length}, "choices": {"crop": "one"}},
)


def _resized(mode: str, down: float, across: float, x: Value) -> Arguments:
    sizes = [max(int(x.size(letter) * scale), 1) for letter, scale in zip("hw", (down, across))]
    return {"mode": mode, "sizes": sizes, "axes": [x.axis("h"), x.axis("w")]}


_DOUBLED, _HALVED = partial(_resized, "linear", 2, 2), partial(_resized, "linear", 0.5, 0.5)
SETTINGS["resample2d"] = Settings(
    "resampling",
    {
        "": partial(_resized, "nearest-neighbor", 2, 2),
        "linear": partial(_resized, "linear", 1.5, 2),
        "halving": _HALVED,
    },
    idle=lambda x: {"mode": "linear"},
    undoing={"halved": (_DOUBLED, "resample2d", _HALVED)},
    leads=True,
)
