"""Each operator at sizes where narrow indices overflow, tiles have remainders, and threads share the work."""

from collections.abc import Iterator, Mapping
from itertools import product

from ..shapes import LAYOUTS
from .design import Design
from .net import FLOAT16, FLOAT32, FLOATS
from .operators import conversion, from_families, indexing, normalization, products, recurrent, reduction
from .operators.sized_call import SizedCall

# Odd, so every vector or tile leaves a remainder.
_PAST_8, _PAST_15, _PAST_16 = (2**power + 37 for power in (8, 15, 16))
_LENGTHS = (
    (_PAST_8, FLOAT32, "nchw"),
    (_PAST_8, FLOAT16, "nhwc"),
    (_PAST_15, FLOAT32, "nchw"),
    (_PAST_16, FLOAT32, "nhwc"),
    (_PAST_16, FLOAT16, "nchw"),
    # Kernels have other paths for sizes that their vector width divides. 1,028 is a multiple of 4, but not of 8.
    (256, FLOAT16, "nhwc"),
    (1024, FLOAT32, "nchw"),
    (1028, FLOAT32, "nhwc"),
    (4096, FLOAT32, "nhwc"),
)
_SIDE = 4099  # its square is past 2^24
LONGEST_SUM = 4608  # ResNet's longest sum

Table = Mapping[str, tuple[Mapping[str, int], ...]]  # lists of sizes, by operator and variant

LONG_SUMS: Table = {
    **dict.fromkeys(("matmul constant", "gemm bTranspose"), ({"rows": 19, "inner": LONGEST_SUM, "columns": 67},)),
    **{
        f"reduce{x} last": ({"rows": 521, "axis": LONGEST_SUM},)
        for x in ("Sum", "L1", "SumSquare", "Mean", "L2", "LogSum")
    },
    "cumulativeSum last": ({"rows": 7, "axis": LONGEST_SUM},),
    **{f"{x}Pool2d global": ({"channels": 257, "windowHeight": 64, "windowWidth": 72},) for x in ("average", "l2")},
    **dict.fromkeys(("softmax sparse last", "reduceLogSumExp last"), ({"rows": 769, "axis": LONGEST_SUM},)),
    "reduceProduct last": ({"rows": 67, "axis": LONGEST_SUM},),
    "layerNormalization sparse": ({"rows": 769, "features": LONGEST_SUM},),
    "instanceNormalization sparse": ({"channels": 385, "height": 64, "width": 72},),
    **dict.fromkeys(("gru", "gruCell", "lstm", "lstmCell"), ({"batch": 73, "features": LONGEST_SUM, "hidden": 67},)),
    "convTranspose2d 3x3": ({"channels": 512, "outputs": 193, "height": 5, "width": 5},),
}
_SELECTING = ("argMax", "argMin", "reduceMax", "reduceMin")
_EXTREME_AT_EVERY_POSITION: Table = {
    **{f"{x} last": tuple({"rows": n, "axis": n} for n in (1031, 16, 64, 256, 1024, 1028)) for x in _SELECTING},
    **dict.fromkeys(
        _SELECTING,
        tuple({"outer": 7, "axis": axis, "inner": inner} for axis, inner in ((521, 75), (512, 128), (516, 76))),
    ),
    "maxPool2d global": tuple({"channels": 131, "windowHeight": x, "windowWidth": x} for x in (3, 7, 13, 4, 8, 14, 16)),
}
_TILES = ((67, 131, 35), (131, 259, 133), (261, 517, 263), (517, 1031, 259))
WITH_REMAINDER: Table = {
    **dict.fromkeys(
        ("matmul constant", "gemm aTranspose", "gemm bTranspose"),
        tuple({"rows": rows, "inner": inner, "columns": columns} for rows, inner, columns in _TILES),
    ),
    "matmul batched": ({"batch": 5, "rows": 131, "inner": 259, "columns": 133},),
    **dict.fromkeys(
        ("conv2d 3x3", "conv2d 1x1", "convTranspose2d 3x3"),
        ({"channels": 67, "outputs": 131, "height": 19, "width": 23},),
    ),
    "conv2d depthwise": ({"channels": 131, "height": 37, "width": 41},),
    **dict.fromkeys(("transpose reversed", "transpose last two"), ({"outer": 35, "axis": 131, "inner": 67},)),
    "triangular": ({"axis": 517, "inner": 521},),
    **dict.fromkeys(("gru", "lstm"), ({"batch": 19, "features": 131, "hidden": 67, "steps": 5},)),
}
_HUGE: Table = {
    "conv2d 1x1": ({"channels": 67, "height": 353, "width": 359},),
    "matmul constant": ({"inner": 384, "columns": 43_711},),
    "maxPool2d global": ({"channels": 2053, "windowHeight": 64, "windowWidth": 64},),
    "reduceSum last": ({"rows": _SIDE, "axis": _SIDE},),
    "argMax last": ({"rows": 2, "axis": 2**24 + 38},),  # the last index is odd, which float32 cannot hold
    "softmax last": ({"rows": _SIDE, "axis": _SIDE},),
    "batchNormalization": ({"channels": 67, "height": 353, "width": 359},),
    "relu": ({"rows": _SIDE, "columns": _SIDE},),
    "add": ({"axis": _SIDE, "inner": 2053},),
    "greater": ({"axis": _SIDE, "inner": 2053},),
    "dequantizeLinear": ({"axis": _SIDE, "inner": 2053},),
    "transpose last two": ({"axis": _SIDE, "inner": 2053},),
    "gather": ({"axis": 21_859, "inner": 384, "indices": 131},),
    "resample2d nearest-neighbor": ({"height": 1451, "width": 1449},),
    "gruCell": ({"batch": _SIDE, "features": _SIDE},),
}


def _with_each_size_long(call: SizedCall) -> Iterator[Design]:
    """Yield the cases in which one of the call's sizes is long, and the others are small."""
    for role, (length, precision, layout) in product(call.long or call.sizes, _LENGTHS):
        if call.is_flat and length not in (_PAST_16, 1024):
            continue
        if role in call.limits and length not in (_PAST_8, _PAST_16, 1024):
            continue
        if precision is FLOAT32 or call.has_floats:
            size = min(length, call.limits.get(role, length))
            yield call.design(precision, layout if call.has_layout else "", **{role: size})


def sized_calls() -> Iterator[SizedCall]:
    """Yield every way to call an operator with chosen sizes."""
    for family in (products, reduction, normalization, from_families, conversion, indexing, recurrent):
        yield from family.sized_calls()


def designs() -> Iterator[Design]:
    """Yield the cases of every `SizedCall`: each size long in turn, and then the sizes in this module's tables."""
    for call in sized_calls():
        yield from _with_each_size_long(call)
        layouts = LAYOUTS if call.has_layout else ("",)
        for table in (LONG_SUMS, _EXTREME_AT_EVERY_POSITION, WITH_REMAINDER):
            for sizes, precision, layout in product(table.get(call.key, ()), FLOATS, layouts):
                yield call.design(precision, layout, **sizes)
        for sizes in _HUGE.get(call.key, ()):
            yield call.design(FLOAT32, layouts[-1], **sizes)
