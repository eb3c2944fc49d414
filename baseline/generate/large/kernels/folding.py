"""Reductions, scans and pools: each output comes from one lane of the input."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ....core.data_types import Array
from ....ops import OPERATORS
from ..dealing import EXACT_TERMS, ROUNDED_TERMS, SHARED_TERMS, dealt, in_turn, places
from ..net import Net
from .kernel import AROUND_AN_AXIS, IMAGE, Kernel

_WINNER = 5  # beyond every distinct value
_VANISHING = 60  # exp(-60) is 0 in float16, and a normal number in float32


def _mostly_positive(net: Net, lanes: int, count: int) -> Array:
    """So that a sum is seldom near zero, where a wrong divisor would not show."""
    return np.maximum(net.random.signs((lanes, count)), net.random.signs((lanes, count)))


def _exact_terms(net: Net, lanes: int, count: int) -> Array:
    if count <= ROUNDED_TERMS["float16"]:
        return net.distinct((lanes, count))
    return np.asarray(dealt(net.random, lanes, count, EXACT_TERMS[net.data_type]) * _mostly_positive(net, lanes, count))


def _positive_terms(net: Net, lanes: int, count: int) -> Array:
    most = min(ROUNDED_TERMS[net.data_type], max(ROUNDED_TERMS["float16"], (1 << 22) // count))  # for a running mean
    return np.asarray(dealt(net.random, lanes, count, most) * net.random.magnitudes((lanes, count)))


def _rounded_terms(net: Net, lanes: int, count: int) -> Array:
    return np.asarray(_positive_terms(net, lanes, count) * _mostly_positive(net, lanes, count))


def _averaged_terms(net: Net, lanes: int, count: int) -> Array:
    """Large enough to be divided by their number first, without underflow."""
    return _rounded_terms(net, lanes, count) * np.float32(2 ** min(max(0, count.bit_length() - 6), 10))


def _with_winners(net: Net, values: Array, winners: Array | float) -> Array:
    """With as many lanes as places, each place wins once."""
    lanes, count = values.shape
    values[np.arange(lanes), in_turn(places(net.random, count), lanes)] = winners
    return values


def _contest(sign: int, net: Net, lanes: int, count: int) -> Array:
    return sign * _with_winners(net, net.distinct((lanes, count)) - _WINNER, net.distinct((lanes,)) / 4 + 0.5)


def sparse_exponents(net: Net, lanes: int, count: int) -> Array:
    """A few of about one size, among others whose exponentials vanish beside them."""
    values = net.distinct((lanes, count))
    return np.where(dealt(net.random, lanes, count, SHARED_TERMS), values / 32 + 1, values - _VANISHING)


def _exponents(net: Net, lanes: int, count: int) -> Array:
    if count > SHARED_TERMS:
        return sparse_exponents(net, lanes, count)
    return _with_winners(net, net.distinct((lanes, count)), _WINNER + 1)


def _factors(net: Net, lanes: int, count: int) -> Array:
    """Any sign that is lost shows, and no partial product leaves float16's range."""
    sizes = np.where(dealt(net.random, lanes, count, SHARED_TERMS), net.random.magnitudes((lanes, count)), 1)
    return np.asarray(sizes * net.random.signs((lanes, count)))


def _one_exception(usual: int, net: Net, lanes: int, count: int) -> Array:
    exceptions = np.where(np.arange(lanes) % 4 == 3, usual, 1 - usual)
    return _with_winners(net, np.full((lanes, count), usual, np.uint8), exceptions)


_TRUTHS = {"reduceAll": partial(_one_exception, 1), "reduceAny": partial(_one_exception, 0)}
_LANES: dict[str, Callable[[Net, int, int], Array]] = {
    **dict.fromkeys(("reduceSum", "reduceL1", "reduceSumSquare", "cumulativeSum"), _exact_terms),
    **dict.fromkeys(("reduceMean", "averagePool2d"), _averaged_terms),
    **dict.fromkeys(("reduceL2", "l2Pool2d"), _rounded_terms),
    **dict.fromkeys(("reduceMax", "argMax", "maxPool2d"), partial(_contest, 1)),
    **dict.fromkeys(("reduceMin", "argMin"), partial(_contest, -1)),
    "reduceLogSum": _positive_terms,
    "reduceLogSumExp": _exponents,
    "reduceProduct": _factors,
    **_TRUTHS,
}


def along_axis(operator: str, net: Net, outer: int, axis: int, inner: int) -> str:
    """An `inner` of 1 is left out, so that the lanes are the last axis."""
    values = _LANES[operator](net, outer * inner, axis).reshape(outer, inner, axis).swapaxes(1, 2)
    x = net.input(values if inner > 1 else values[..., 0], "uint8" if operator in _TRUTHS else "")
    return net.call(operator, input=x, **({"axes": [1]} if "axes" in OPERATORS[operator].parameters else {"axis": 1}))


def _last_axis(operator: str, net: Net, rows: int, axis: int) -> None:
    along_axis(operator, net, rows, axis, 1)


def _sliding(operator: str, net: Net, batch: int, channels: int, height: int, width: int) -> None:
    x = net.input(net.distinct(net.image_shape(batch, channels, height + 1, width)))
    net.call(operator, input=x, windowDimensions=[2, 2], layout=net.layout)


def whole_planes(operator: str, net: Net, batch: int, channels: int, windowHeight: int, windowWidth: int) -> str:
    shape = batch, channels, windowHeight, windowWidth
    values = _LANES[operator](net, batch * channels, math.prod(shape[2:])).reshape(shape)
    return net.call(operator, input=net.input(net.image(values)), layout=net.layout)


def kernels() -> Iterator[Kernel]:
    for operator in _LANES:
        if "windowDimensions" in OPERATORS[operator].parameters:
            yield Kernel(operator, partial(_sliding, operator), IMAGE, "2x2", has_layout=True)
            sizes = {"batch": 2, "channels": 3, "windowHeight": 2, "windowWidth": 2}
            yield Kernel(operator, partial(whole_planes, operator), sizes, "global", list(sizes)[2:], has_layout=True)
        else:
            has_floats, sizes = operator not in _TRUTHS, {"rows": 7, "axis": 3}
            yield Kernel(operator, partial(along_axis, operator), AROUND_AN_AXIS, has_floats=has_floats)
            yield Kernel(operator, partial(_last_axis, operator), sizes, "last", ["axis"], has_floats=has_floats)
