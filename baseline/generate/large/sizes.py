"""Each kernel at the sizes where indices wrap, tiles end raggedly and threads share the work."""

from collections.abc import Iterator, Mapping
from itertools import product

from .design import Design
from .forms import FLOAT16, FLOAT32, FLOATS, LAYOUTS
from .kernels import elementwise, folding, moving, normalizing, products, recurring
from .kernels.kernel import Kernel

_PAST_8, _PAST_15, _PAST_16 = (2**power + 37 for power in (8, 15, 16))  # odd, and so past any vector or tile
_LENGTHS = (
    (_PAST_8, FLOAT32, "nchw"),
    (_PAST_8, FLOAT16, "nhwc"),
    (_PAST_15, FLOAT32, "nchw"),
    (_PAST_16, FLOAT32, "nhwc"),
    (_PAST_16, FLOAT16, "nchw"),
)
# Kernels have other paths for sizes that their vectors divide. 1,028 is a multiple of 4, but not of 8.
_ALIGNED_LENGTHS = ((256, FLOAT16, "nhwc"), (1024, FLOAT32, "nchw"), (1028, FLOAT32, "nhwc"), (4096, FLOAT32, "nhwc"))
_SIDE = 4099  # its square is past 2^24
_TERMS = 4608  # ResNet's longest sum

Table = Mapping[str, tuple[Mapping[str, int], ...]]  # sizes, by operator and variant

_ONE_TERM_SHOWS: Table = {
    **dict.fromkeys(("matmul constant", "gemm bTranspose"), ({"rows": 19, "inner": _TERMS, "columns": 67},)),
    **{f"reduce{x} last": ({"rows": 521, "axis": _TERMS},) for x in ("Sum", "L1", "SumSquare", "Mean", "L2", "LogSum")},
    "cumulativeSum last": ({"rows": 7, "axis": _TERMS},),
    **{f"{x}Pool2d global": ({"channels": 257, "windowHeight": 64, "windowWidth": 72},) for x in ("average", "l2")},
    **dict.fromkeys(("softmax sparse last", "reduceLogSumExp last"), ({"rows": 769, "axis": _TERMS},)),
    "reduceProduct last": ({"rows": 67, "axis": _TERMS},),
    "layerNormalization sparse": ({"rows": 769, "features": _TERMS},),
    "instanceNormalization sparse": ({"channels": 385, "height": 64, "width": 72},),
    **dict.fromkeys(("gru", "gruCell", "lstm", "lstmCell"), ({"batch": 73, "features": _TERMS, "hidden": 67},)),
    "convTranspose2d 3x3": ({"channels": 512, "outputs": 193, "height": 5, "width": 5},),
}
_SELECTING = ("argMax", "argMin", "reduceMax", "reduceMin")
_EVERY_PLACE_WINS: Table = {
    **{f"{x} last": tuple({"rows": n, "axis": n} for n in (1031, 16, 64, 256, 1024, 1028)) for x in _SELECTING},
    **dict.fromkeys(
        _SELECTING,
        tuple({"outer": 7, "axis": axis, "inner": inner} for axis, inner in ((521, 75), (512, 128), (516, 76))),
    ),
    "maxPool2d global": tuple({"channels": 131, "windowHeight": x, "windowWidth": x} for x in (3, 7, 13, 4, 8, 14, 16)),
}
_TILES = ((67, 131, 35), (131, 259, 133), (261, 517, 263), (517, 1031, 259))
_RAGGED: Table = {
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


def _long_in_turn(kernel: Kernel) -> Iterator[Design]:
    for role, (length, form, layout) in product(kernel.long or kernel.sizes, _LENGTHS):
        only_longest = kernel.is_flat or (role in kernel.limits and length != _PAST_8)
        is_idle = (only_longest and length != _PAST_16) or (form is FLOAT16 and not kernel.has_floats)
        if not is_idle:
            size = min(length, kernel.limits.get(role, length))
            yield kernel.design(form, layout * kernel.has_layout, **{role: size})
    for role, (length, form, layout) in product(kernel.long or kernel.sizes, _ALIGNED_LENGTHS):
        only_one = kernel.is_flat or role in kernel.limits
        if (length == 1024 or not only_one) and (form is FLOAT32 or kernel.has_floats):
            yield kernel.design(form, layout * kernel.has_layout, **{role: length})


def designs() -> Iterator[Design]:
    for family in (products, folding, normalizing, elementwise, moving, recurring):
        for kernel in family.kernels():
            yield from _long_in_turn(kernel)
            key, layouts = f"{kernel.operator} {kernel.variant}".strip(), LAYOUTS if kernel.has_layout else ("",)
            for table in (_ONE_TERM_SHOWS, _EVERY_PLACE_WINS, _RAGGED):
                for sizes, form, layout in product(table.get(key, ()), FLOATS, layouts):
                    yield kernel.design(form, layout, **sizes)
            for sizes in _HUGE.get(key, ()):
                yield kernel.design(FLOAT32, layouts[-1], **sizes)
