"""Sparse operands for convolutions and matrix products, in any precision, on which one lost term shows."""

import math
from collections.abc import Callable

import numpy as np

from ...accuracy.bounds.terms import LONG_SUM
from ...core.data_types import TYPES, Array, Shape
from ...support.integers import ceil_div
from ..sparse import EXACT_TERMS, ROUNDED_TERMS, cycled, product_masks
from . import quantizing
from .net import Net

_QUANTIZED_TERMS = 64  # with more, one term would move the result by less than the one step that it may be off
_WEIGHT_LIMIT = 64  # below it, two products with 8-bit activations fit the 16 bits that some instructions add them in


class ProductOperands:
    """Makes the activations, weights and bias of a product whose output has `rows` x `columns` sums.

    For a convolution, the rows are the images and the columns are the output channels.

    Args:
        channels, taps: Each sum has channels x taps terms.
        is_single_node: Whether the product is the whole graph. Only then is a sum of integers known to be exact.
        is_transformed: Whether an engine may use Winograd's method or the FFT in float16, which is never exact.
        max_terms: Replaces the usual limit on the non-zero terms of one sum.
    """

    def __init__(
        self,
        net: Net,
        rows: int,
        columns: int,
        channels: int,
        taps: int = 1,
        *,
        is_single_node: bool,
        is_transformed: bool = False,
        max_terms: int = 0,
    ) -> None:
        self.net, self.columns = net, columns
        is_single_node = is_single_node and not net.precision.weights
        # Later columns may get a negative bias, which a relu would hide, so the first ones must cover every term.
        self._visible_columns = columns if is_single_node else ceil_div(columns * 3, 4)
        rounded = _QUANTIZED_TERMS if net.precision.activations else ROUNDED_TERMS[net.data_type]
        # WPT's tolerance for float16 is looser than the bound, and applies to short sums.
        if net.data_type == "float16" and rounded < channels * taps <= LONG_SUM:
            rounded //= 2
        is_exact = is_single_node and (net.is_narrow or channels * taps > rows * columns * rounded)
        max_terms = max_terms or (EXACT_TERMS[net.data_type] if is_exact and not is_transformed else rounded)
        self._has_integer_terms = is_exact or net.is_narrow or bool(net.precision.weights)
        row_masks, column_masks = product_masks(net.stream, rows, self._visible_columns, channels, taps, max_terms)
        self.row_mask, self.column_mask = cycled(row_masks, rows), cycled(column_masks, columns)
        terms = int(np.count_nonzero(column_masks[0])) // len(row_masks)
        # The size of one term. In a block it keeps the sums near 1, where activation functions are not linear.
        self._unit = 1.0 if is_single_node else 2.0 ** -(terms.bit_length() // 2)
        self._scales = np.ldexp(self._unit / _WEIGHT_LIMIT, net.stream.integers((columns,), 0, 1))

    def _terms(self, shape: Shape, mask: Array, unit: float = 1) -> Array:
        values: Array = self.net.stream.signs(shape) * mask * np.float32(unit)
        return values if self._has_integer_terms else values * self.net.stream.magnitudes(shape)

    def activations(self, shape: Shape, mask: Array) -> str:
        """Add the first factor as a graph input that is zero outside the mask."""
        if self.net.precision.activations:
            return quantizing.signed_activations(self.net, self.net.stream.signs(shape) * mask)
        return self.net.input(self._terms(shape, mask))

    def weights(self, mask: Array, arrange: Callable[[Array], Array], *, is_constant: bool = True) -> str:
        """Add the second factor. The mask has the columns first, and `arrange` transposes to the operator's layout."""
        net, shape, data_type = self.net, mask.shape, self.net.precision.weights
        if not data_type:
            values = arrange(self._terms(shape, mask, self._unit))
            return net.constant("weights", values) if is_constant else net.input(values)
        integers, scales = net.stream.signs(shape) * mask, self._scales.reshape(-1, *[1] * (mask.ndim - 1))
        if TYPES[data_type].is_packed:
            integers = integers * net.stream.integers(shape, 4, 7)
            scales = np.ldexp(self._unit / 8, net.stream.integers((self.columns, shape[1] // quantizing.BLOCK), 0, 1))
        else:
            integers = integers * net.stream.integers(shape, _WEIGHT_LIMIT // 2, _WEIGHT_LIMIT - 1)
        return quantizing.dequantized_constant(net, "weights", arrange(integers), arrange(scales), data_type)

    def bias(self, least: int = 1) -> str:
        """Add a bias whose size is from `least` terms up to twice as many, or up to 4 if that is more."""
        net = self.net
        units = net.stream.integers((self.columns,), least, max(4, 2 * least - 1))
        units[self._visible_columns :] *= net.stream.signs((self.columns - self._visible_columns,))
        if not net.precision.activations:
            return net.constant("bias", units * self._unit)
        scales = self._scales * quantizing.ACTIVATION_SCALE
        integers = units * math.floor(self._unit / scales.max()) + net.stream.integers((self.columns,), 0, 255)
        return quantizing.dequantized_constant(net, "bias", integers, scales, "int32")
