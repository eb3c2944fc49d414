"""Reductions, `cumulativeSum` and pooling with given sizes, on rows where every element affects the result."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array
from ....ops import OPERATORS
from ...sparse import EXACT_TERMS, ROUNDED_TERMS, cycled, prioritized_positions, sparse_mask, sparse_rows
from ..net import Net
from .sized_call import AROUND_AN_AXIS, IMAGE, SizedCall

_FEW_TERMS = ROUNDED_TERMS["float16"]
_WINNER = 5  # larger than any value from `Net.distinct`


def _mostly_positive(net: Net, rows: int, count: int) -> Array:
    """Return signs of which three in four are positive. A sum near zero would hide a wrong divisor."""
    return np.maximum(net.stream.signs((rows, count)), net.stream.signs((rows, count)))


def _exact_terms(net: Net, rows: int, count: int) -> Array:
    """Return rows of 1, -1 and 0, whose sums are exact. Very short rows get distinct values."""
    if count <= _FEW_TERMS:
        return net.distinct((rows, count))
    return np.asarray(
        sparse_mask(net.stream, rows, count, EXACT_TERMS[net.data_type]) * _mostly_positive(net, rows, count)
    )


def _positive_terms(net: Net, rows: int, count: int) -> Array:
    """Return rows with so few non-zero terms that rounding errors stay below one term."""
    # Fewer on long axes, where a running mean rounds at every step.
    limit = min(ROUNDED_TERMS[net.data_type], max(_FEW_TERMS, (1 << 22) // count))
    return np.asarray(sparse_mask(net.stream, rows, count, limit) * net.stream.magnitudes((rows, count)))


def _rounded_terms(net: Net, rows: int, count: int) -> Array:
    return np.asarray(_positive_terms(net, rows, count) * _mostly_positive(net, rows, count))


def _averaged_terms(net: Net, rows: int, count: int) -> Array:
    """Return sparse terms that are large enough to be divided by their number before the sum, without underflow."""
    return _rounded_terms(net, rows, count) * np.float32(2 ** min(max(0, count.bit_length() - 6), 10))


def _with_winners(net: Net, values: Array, winners: Array | float) -> Array:
    """Put one of `winners` in each row, at a different position. Given enough rows, every position gets one."""
    rows, count = values.shape
    values[np.arange(rows), cycled(prioritized_positions(net.stream, count), rows)] = winners
    return values


def _with_extremes(sign: int, net: Net, rows: int, count: int) -> Array:
    """Return rows with one clear maximum, or with one clear minimum if `sign` is -1."""
    return sign * _with_winners(net, net.distinct((rows, count)) - _WINNER, net.distinct((rows,)) / 4 + 0.5)


def _exponents(net: Net, rows: int, count: int) -> Array:
    """Return rows for `reduceLogSumExp`, in which a few elements decide the result."""
    if count > net.inner_terms:
        return sparse_rows(net.stream, rows, count, net.inner_terms, logits=True)
    return _with_winners(net, net.distinct((rows, count)), _WINNER + 1)


def _factors(net: Net, rows: int, count: int) -> Array:
    """Return rows of 1 and -1 with a few larger factors. A lost sign shows, and no partial product overflows."""
    sizes = np.where(sparse_mask(net.stream, rows, count, net.inner_terms), net.stream.magnitudes((rows, count)), 1)
    return np.asarray(sizes * net.stream.signs((rows, count)))


def _one_exception(usual: int, net: Net, rows: int, count: int) -> Array:
    """Return rows of the truth value `usual`, of which three in four have one element of the other value."""
    exceptions = np.where(np.arange(rows) % 4 == 3, usual, 1 - usual)
    return _with_winners(net, np.full((rows, count), usual, np.uint8), exceptions)


_TRUTHS = {"reduceAll": partial(_one_exception, 1), "reduceAny": partial(_one_exception, 0)}
_ROW_DATA: dict[str, Callable[[Net, int, int], Array]] = {
    **dict.fromkeys(("reduceSum", "reduceL1", "reduceSumSquare", "cumulativeSum"), _exact_terms),
    **dict.fromkeys(("reduceMean", "averagePool2d"), _averaged_terms),
    **dict.fromkeys(("reduceL2", "l2Pool2d"), _rounded_terms),
    **dict.fromkeys(("reduceMax", "argMax", "maxPool2d"), partial(_with_extremes, 1)),
    **dict.fromkeys(("reduceMin", "argMin"), partial(_with_extremes, -1)),
    "reduceLogSum": _positive_terms,
    "reduceLogSumExp": _exponents,
    "reduceProduct": _factors,
    **_TRUTHS,
}


def along_axis(operator: str, net: Net, axis: int, outer: int = 1, inner: int = 1, rows: int = 1) -> str:
    """Add a reduction over axis 1 of [rows x outer, axis, inner]. An `inner` of 1 is left out of the shape."""
    values = _ROW_DATA[operator](net, rows * outer * inner, axis).reshape(-1, inner, axis).swapaxes(1, 2)
    x = net.input(values if inner > 1 else values[..., 0], "uint8" if operator in _TRUTHS else "")
    return net.call(operator, input=x, **({"axes": [1]} if "axes" in OPERATORS[operator].parameters else {"axis": 1}))


def _sliding(operator: str, net: Net, batch: int, channels: int, height: int, width: int) -> None:
    x = net.input(net.distinct(net.image_shape(batch, channels, height + 1, width)))
    net.draw(operator, x, window="2x2")


def whole_planes(operator: str, net: Net, batch: int, channels: int, windowHeight: int, windowWidth: int) -> str:
    """Add a global pooling, whose window is the whole image."""
    shape = batch, channels, windowHeight, windowWidth
    values = _ROW_DATA[operator](net, batch * channels, math.prod(shape[2:])).reshape(shape)
    return net.call(operator, input=net.input(net.image(values)), layout=net.layout)


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of the reductions and pooling operators."""
    for operator in _ROW_DATA:
        if "windowDimensions" in OPERATORS[operator].parameters:
            yield SizedCall(operator, partial(_sliding, operator), IMAGE, "2x2", has_layout=True)
            sizes = {"batch": 2, "channels": 3, "windowHeight": 2, "windowWidth": 2}
            yield SizedCall(
                operator, partial(whole_planes, operator), sizes, "global", list(sizes)[2:], has_layout=True
            )
        else:
            sizes = {"rows": 7, "axis": 3}
            yield SizedCall(operator, partial(along_axis, operator), AROUND_AN_AXIS)
            yield SizedCall(operator, partial(along_axis, operator), sizes, "last", ["axis"])
