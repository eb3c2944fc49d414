"""The operands of a dot product, in any form, such that one lost term shows."""

import math
from collections.abc import Callable

import numpy as np

from ...accuracy.bounds.terms import LONG_SUM
from ...core.data_types import TYPES, Array, Shape
from . import quantizing
from .dealing import EXACT_TERMS, ROUNDED_TERMS, deal, in_turn
from .net import Net

_QUANTIZED_TERMS = 64  # with more, one of them would move the result by less than the step that it is allowed
_WEIGHT_STEPS = 64  # below it, two products with 8 bits fit the 16 bits that some instructions add them in

Arrange = Callable[[Array], Array]


class Factors:
    """Each of `rows` meets each of `lanes` in a sum over channels and taps."""

    def __init__(
        self,
        net: Net,
        rows: int,
        lanes: int,
        channels: int,
        taps: int = 1,
        *,
        is_lone: bool,
        is_transformed: bool = False,
        most: int = 0,
    ) -> None:
        """No sum is exact if it `is_transformed` in its own type. `most` replaces the usual limit on the terms."""
        self.net, self.lanes = net, lanes
        is_lone = is_lone and not net.form.weights
        # An activation may hide the last lanes, so the first ones hold every place.
        self._open_lanes = lanes if is_lone else -(-lanes * 3 // 4)
        rounded = _QUANTIZED_TERMS if net.form.activations else ROUNDED_TERMS[net.data_type]
        if net.is_half and rounded < channels * taps <= LONG_SUM:  # WPT's budget stands, and leaves room for fewer
            rounded //= 2
        is_exact = is_lone and (net.is_half or channels * taps > rows * lanes * rounded)
        most = most or (EXACT_TERMS[net.data_type] if is_exact and not is_transformed else rounded)
        self._is_whole = is_exact or net.is_half or bool(net.form.weights)
        for_rows, for_lanes = deal(net.random, rows, self._open_lanes, channels, taps, most)
        self.row_pattern, self.lane_pattern = in_turn(for_rows, rows), in_turn(for_lanes, lanes)
        terms = int(np.count_nonzero(for_lanes[0])) // len(for_rows)
        self.unit = 1.0 if is_lone else 2.0 ** -(terms.bit_length() // 2)  # brings sums to where activations bend
        self._scales = np.ldexp(self.unit / _WEIGHT_STEPS, net.random.integers((lanes,), 0, 1))

    def _terms(self, shape: Shape, used: Array, unit: float = 1) -> Array:
        values: Array = self.net.random.signs(shape) * used * np.float32(unit)
        return values if self._is_whole else values * self.net.random.magnitudes(shape)

    def activations(self, shape: Shape, used: Array) -> str:
        if self.net.form.activations:
            return quantizing.terms(self.net, self.net.random.signs(shape) * used)
        return self.net.input(self._terms(shape, used))

    def weights(self, used: Array, arrange: Arrange, *, is_constant: bool = True) -> str:
        """`used` has the lanes first, and `arrange` puts its axes in the operator's order."""
        net, shape = self.net, used.shape
        if not net.form.weights:
            values = arrange(self._terms(shape, used, self.unit))
            return net.constant("weights", values) if is_constant else net.input(values)
        integers, scales = net.random.signs(shape) * used, self._scales.reshape(-1, *[1] * (used.ndim - 1))
        if TYPES[net.form.weights].is_packed:
            integers = integers * net.random.integers(shape, 4, 7)
            scales = np.ldexp(self.unit / 8, net.random.integers((self.lanes, shape[1] // quantizing.BLOCK), 0, 1))
        else:
            integers = integers * net.random.integers(shape, _WEIGHT_STEPS // 2, _WEIGHT_STEPS - 1)
        return quantizing.dequantized_constant(net, "weights", arrange(integers), arrange(scales), net.form.weights)

    def bias(self, least: int = 1) -> str:
        """From `least` units up to twice as many, or to 4."""
        net = self.net
        units = net.random.integers((self.lanes,), least, max(4, 2 * least - 1))
        units[self._open_lanes :] *= net.random.signs((self.lanes - self._open_lanes,))
        if not net.form.activations:
            return net.constant("bias", units * self.unit)
        scales = self._scales * quantizing.ACTIVATION_SCALE
        integers = units * math.floor(self.unit / scales.max()) + net.random.integers((self.lanes,), 0, 255)
        return quantizing.dequantized_constant(net, "bias", integers, scales, "int32")
