"""How the test generators call the reductions, `cumulativeSum`, `softmax` and the normalizations."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...accuracy.expected import ACCURACY
from ...core.data_types import TYPES, is_float
from ...support.integers import ceil_div
from ..draw import FAMILIES, Draw, Family
from ..expressions import Value
from ..settings import SETTINGS, Arguments, Setting, Settings, for_each_axis
from ..shapes import AXES, AXIS
from ..values import Domain, truth_values
from .common import FLAG, INFINITE_ROWS, INTEGER_ORDER_STYLES, ORDER_STYLES, PRESENT, WRAPPING_STYLES, along_axes

_LONG: list[dict[str, Any]] = [
    {"shape": (1031,), "choices": {"axes": "last"}},
    {"shape": (4, 5), "values": "one-infinity", "choices": {"axes": "last"}},
]
_AXIS_PAIRS = [  # some engines have a separate kernel for each pair of three axes
    {"shape": (2, 3, 4), "choices": {"axes": axes, "keepDimensions": True}} for axes in ("leading", "apart", "trailing")
]
_CHOICES = {"axes": AXES, "keepDimensions": FLAG}
_LAST_AXIS = {"axes": "last"}
_SUM_STYLES = {"wide": "", "negative": "", "small-whole": "", "zeros": "", "infinities": "", "nans": "nan"}
_OVERFLOW_STYLES = {"overflowing": "accumulator"}
_OFFSET_STYLES = {"near-100": "", "near-1000": "", "near-minus-200": "", "staggered": "", "moderate": "", "large": ""}
_EXPONENTIAL_STYLES = _OFFSET_STYLES | {"minus-infinities": "", "nans": "nan"}
_STAGGERED = {"shape": (2, 5), "values": "staggered"}


def _reduce_truth(draw: Draw, decider: bool) -> None:
    """Draw a call of `reduceAll` or `reduceAny` in which a single element decides about half of the results.

    `decider` is the truth value of such an element. In one of the rows it comes last.
    """
    axes = draw.axes()
    reduced = list(range(draw.rank)) if axes is None else axes
    kept = [axis for axis in range(draw.rank) if axis not in reduced]
    length, count = math.prod(draw.shape[axis] for axis in reduced), math.prod(draw.shape)
    rows = np.array(truth_values(draw.random, max(count, 2), 1.0)[:count]).reshape(-1, length)
    odd = np.zeros(rows.shape, bool)
    for i, row in enumerate(draw.random.sample(range(len(rows)), (len(rows) + draw["decisive"]) // 2)):
        odd[row, draw.random.randrange(length) if i else -1] = True
    data = np.where(odd == decider, rows, 0)
    if decider and length > 1 and len(rows) > 2:
        data[0], data[0, :2] = 0, 128  # true, though it sums to 0 in eight bits
    arranged = data.reshape([draw.shape[axis] for axis in kept + reduced]).transpose(np.argsort(kept + reduced))
    draw.primary_input(values=arranged.ravel().tolist())


def _reduction(name: str, domain: Domain, styles: Mapping[str, str], integers: Mapping[str, str], *extras: Any) -> None:
    """Register the `Family` of a reduction. `styles` and `integers` are its styles of float and integer test data."""
    FAMILIES[name] = Family(
        along_axes,
        _CHOICES,
        (),
        {"": domain},
        styles,
        integers,
        extras=[*_LONG, *_AXIS_PAIRS, *extras],
        real_work=_LAST_AXIS,
    )


_ADDENDS = Domain(reach=0.5, limit=lambda highest, count: highest // count)
_SQUARES = Domain(reach=0.3, squared=True, limit=lambda highest, count: math.isqrt(highest // count))
_EXACT_FLOAT16_SUM = {"data_type": "float16", "shape": (259,), "values": "small-whole", "choices": {"axes": "last"}}
_INTEGER_SUMS = WRAPPING_STYLES | {"one-huge": ""}
_reduction("reduceSum", _ADDENDS, _SUM_STYLES | _OVERFLOW_STYLES, _INTEGER_SUMS, _EXACT_FLOAT16_SUM)
_reduction("reduceL1", _ADDENDS, _SUM_STYLES, _INTEGER_SUMS, _EXACT_FLOAT16_SUM)
_reduction("reduceMean", _ADDENDS, _SUM_STYLES | _OVERFLOW_STYLES, {})
_reduction("reduceSumSquare", _SQUARES, _SUM_STYLES, WRAPPING_STYLES)
_reduction("reduceL2", _SQUARES, _SUM_STYLES | _OVERFLOW_STYLES | {"small": "", "row-of-zeros": ""}, {})
_reduction("reduceLogSum", Domain(0.05, 4, reach=0.5), {"wide": "", "small": "", "zeros": "", **_OVERFLOW_STYLES}, {})
_reduction("reduceLogSumExp", Domain(), _EXPONENTIAL_STYLES | INFINITE_ROWS, {}, {**_STAGGERED, "choices": _LAST_AXIS})
_reduction("reduceMax", Domain(), ORDER_STYLES | INFINITE_ROWS, INTEGER_ORDER_STYLES)
_reduction("reduceMin", Domain(), ORDER_STYLES | INFINITE_ROWS, INTEGER_ORDER_STYLES)


def _product(draw: Draw) -> None:
    """Draw a call of `reduceProduct`. The more factors, the closer they are to 1 or -1, so that none overflows."""
    axes = draw.axes()
    length = math.prod(draw.shape[axis] for axis in (range(draw.rank) if axes is None else axes))
    count, values = math.prod(draw.shape), None
    is_long = length > 256 and draw.recipe.values != "one-huge"  # most styles would overflow so long a product
    if (draw.recipe.values == "ordinary" or is_long) and is_float(draw.data_type):
        spread = min(0.7, (8 if TYPES[draw.data_type].highest < 1e30 else 60) / length)
        sizes = draw.values("input", count, domain=Domain(1 - max(spread, 0.01), 1 + max(spread, 0.01)))
        values = [size * draw.random.choice((1, -1)) for size in sizes]
    elif draw.recipe.values == "ordinary" or is_long:
        signs = (1, -1) if TYPES[draw.data_type].is_signed else (1,)
        spacing = ceil_div(length, 6)
        sizes = [draw.random.randrange(2, 8) if draw.random.randrange(spacing) == 0 else 1 for _ in range(count - 1)]
        values = [size * draw.random.choice(signs) for size in [*sizes, 3]]
    if values and draw.recipe.values == "negative":
        values = [-abs(x) for x in values]
    elif values and draw.recipe.values == "zeros":
        values[count // 4] = 0
    draw.primary_input(values=values)


FAMILIES["reduceProduct"] = Family(
    _product,
    _CHOICES,
    domains={"": Domain(-2, 2, (-3, 3), reach=0.05, nonzero=False)},
    styles={"negative": "", "zeros": "", "infinities": "", "nans": "nan"},
    integer_styles={"one-huge": "", "negative": "", "zeros": "", "overflowing": "integer-overflow"},
    extras=_LONG,
    real_work=_LAST_AXIS,
)
for _name, _decider in (("reduceAll", False), ("reduceAny", True)):
    FAMILIES[_name] = Family(
        partial(_reduce_truth, decider=_decider),
        {**_CHOICES, "decisive": PRESENT},
        extras=[{"shape": (n,), "choices": {"axes": "last", "decisive": d}} for n in (19, 256, 259) for d in PRESENT],
        real_work=_LAST_AXIS,
    )


def _along_axis(draw: Draw) -> None:
    draw.axis()
    draw.primary_input()


for _name in ("argMax", "argMin"):
    FAMILIES[_name] = Family(
        _along_axis,
        {"axis": AXIS, "keepDimensions": FLAG, "outputDataType": (None, "int32", "int64")},
        styles={**ORDER_STYLES, **INFINITE_ROWS, "small-whole": "", "signed-zeros": ""},
        integer_styles=INTEGER_ORDER_STYLES | {"small-whole": ""},
        extras=[{"shape": (1031,)}],
    )
FAMILIES["cumulativeSum"] = Family(
    _along_axis,
    {"axis": AXIS, "exclusive": FLAG, "reversed": FLAG},
    domains={"": _ADDENDS},
    styles=_SUM_STYLES,
    integer_styles=_INTEGER_SUMS,
    extras=[{**_EXACT_FLOAT16_SUM, "choices": {}}, {"shape": (1031,), "values": "small-whole"}],
)
FAMILIES["softmax"] = Family(
    _along_axis,
    {"axis": AXIS},
    styles=_EXPONENTIAL_STYLES | {"tails": ACCURACY},
    extras=[{**_STAGGERED, "choices": {"axis": "last"}}],
)

_EPSILONS = (None, 0, 0.001, 0.7)
_SCALED = {"scale": PRESENT, "bias": PRESENT, "epsilon": _EPSILONS}
_NORMALIZATION_STYLES = {
    "small": "",
    "row-of-zeros": "",
    "large": "",
    "negative": "",
    "near-1000": ACCURACY,
    "nans": "nan",
}
_WHOLLY_SCALED = [{"rank": 5, "form": "thin", "choices": {"axes": "all", "scale": True, "bias": True}}]
# Cases with so small a variance that a wrong default or misplaced epsilon shows.
_TINY_VARIANCE: list[dict[str, Any]] = [{"values": "small", "choices": {"epsilon": epsilon}} for epsilon in (None, 0)]


def _scale_and_bias(draw: Draw, shape: Sequence[int]) -> None:
    draw.optional("scale", shape)
    draw.optional("bias", shape)


def _batch_normalization(draw: Draw) -> None:
    axis = draw.axis(default=1)
    shape = [draw.primary_input()[axis]]
    draw.operand("mean", shape)
    draw.operand("variance", shape, [abs(x) for x in draw.values("variance", shape[0])])
    _scale_and_bias(draw, shape)


def _instance_normalization(draw: Draw) -> None:
    layout = draw["layout"] or "nchw"
    draw.widen([layout.index("h"), layout.index("w")])
    _scale_and_bias(draw, [draw.primary_input()[layout.index("c")]])


def _layer_normalization(draw: Draw) -> None:
    axes = draw.axes()
    full = draw.primary_input()
    _scale_and_bias(draw, full[1:] if axes is None else [full[axis] for axis in axes])


for _name, _draw, _choices in (
    ("batchNormalization", _batch_normalization, {"axis": (None, *AXIS)}),
    ("instanceNormalization", _instance_normalization, {"layout": (None, "nchw", "nhwc")}),
    ("layerNormalization", _layer_normalization, {"axes": AXES}),
):
    FAMILIES[_name] = Family(
        _draw,
        _choices | _SCALED,
        domains={"variance": Domain(0.05, 3)},
        styles=_NORMALIZATION_STYLES,
        unstyled=("scale", "bias"),
        extras=_TINY_VARIANCE + (_WHOLLY_SCALED if _name == "layerNormalization" else []),
        real_work=_LAST_AXIS if _name == "layerNormalization" else {},
        long_input=(lambda length: {"shape": (1, 2, 1, length)}) if _name == "instanceNormalization" else None,
    )


def _reducing(letters: str, x: Value, *, keep: bool = True) -> Arguments:
    return {"axes": sorted({x.axis(letter) for letter in letters}), "keepDimensions": keep}


def _scaled(x: Value, *shape: int) -> Arguments:
    return {"scale": x.builder.weights(*shape), "bias": x.builder.weights(*shape), "epsilon": 0.3}


def _batch_normalized(x: Value, letter: str) -> Arguments:
    size, weights = x.size(letter), x.builder.weights
    return {"mean": weights(size), "variance": weights(size, positive=True), "axis": x.axis(letter), **_scaled(x, size)}


_ON_CHANNELS: dict[str, Setting] = {"": partial(_reducing, "c"), "dropped": partial(_reducing, "c", keep=False)}
_ON_PIXELS: dict[str, Setting] = {"pixels": partial(_reducing, "hw"), "columns": partial(_reducing, "w", keep=False)}
SETTINGS["reduceSum"] = Settings(
    "sum", _ON_CHANNELS | _ON_PIXELS, lambda x: {"axes": []}, leads=True, drawn={"axes": "first"}
)
SETTINGS["reduceMean"] = Settings(
    "sum", _ON_CHANNELS | _ON_PIXELS, drawn_twice=[{"axes": "first", "keepDimensions": False}, {"axes": "first"}]
)
SETTINGS["reduceSumSquare"] = Settings("sum", {"": _ON_CHANNELS[""]}, drawn_twice=[_LAST_AXIS, {"axes": "first"}])
for _name in ("reduceL1", "reduceL2", "reduceLogSumExp"):
    SETTINGS[_name] = Settings("sum", {"": _ON_CHANNELS[""]})
SETTINGS["cumulativeSum"] = Settings(
    "sum",
    {"": lambda x: {"axis": x.axis("c"), "reversed": True}},
    drawn_twice=[{"axis": "last", "reversed": True}, {"axis": "last", "reversed": False}],
)
SETTINGS["reduceMax"] = Settings("extremum", _ON_CHANNELS | _ON_PIXELS, leads=True, drawn=_LAST_AXIS)
SETTINGS["reduceMin"] = Settings("extremum", _ON_CHANNELS)
SETTINGS["softmax"] = Settings(
    "softmax",
    for_each_axis(lambda x, letter: {"axis": x.axis(letter)}),
    leads=True,
    drawn={"axis": "last"},
    drawn_twice=[{"axis": "first"}, {"axis": "last"}],
)
SETTINGS["batchNormalization"] = Settings(
    "normalization",
    {
        "": partial(_batch_normalized, letter="c"),
        "rows": partial(_batch_normalized, letter="h"),
        "unscaled": lambda x: {**_batch_normalized(x, "c"), "scale": None, "bias": None},
    },
    leads=True,
)
SETTINGS["instanceNormalization"] = Settings(
    "normalization", {"": lambda x: {"layout": x.layout, **_scaled(x, x.size("c"))}}
)
SETTINGS["layerNormalization"] = Settings(
    "normalization",
    {
        "": lambda x: {"axes": [x.rank - 1], **_scaled(x, x.shape[-1])},
        "last-two": lambda x: {"axes": list(range(x.rank))[-2:], **_scaled(x, *x.shape[-2:])},
    },
)
