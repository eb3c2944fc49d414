"""Exact products of factors whose exponents lie far apart, by the Chinese remainder theorem.

Slices take a product for each pair, so they cost the square of the span. Residues take one for each modulus.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..data_types import Array

_LIMB = 22  # bits
_IN_CACHE = 1 << 14  # values
_MOST_POINTS = 4096  # put together at once


class _Integers:
    """float32 values as whole multiples of one unit, each a significand and a shift."""

    def __init__(self, values: Array) -> None:
        order = np.argsort(values.strides, kind="stable")[::-1]  # as in memory
        stored = values.transpose(order)
        self._shape, self._restore = stored.shape, np.argsort(order)
        fractions, exponents = np.frexp(stored.astype(np.float32).ravel())
        present = exponents[fractions != 0]
        self.unit = int(present.min(initial=128)) - 24
        self.bits = max(int(present.max(initial=-150)) - self.unit, 0)
        self._significands = np.multiply(fractions, 2.0**24, dtype=np.float64)
        self._shifts = exponents.astype(np.intp) - (24 + self.unit)
        self._shifts.clip(0, self.bits, out=self._shifts)

    def residues(self, modulus: int, factor: int) -> Array:
        powers = _powers(modulus)[: self.bits + 1] * factor % modulus
        result = np.empty(self._shifts.size)
        for start in range(0, result.size, _IN_CACHE):
            run = slice(start, start + _IN_CACHE)
            products = powers.take(self._shifts[run], mode="wrap")
            products *= self._significands[run]
            _reduced(products, modulus, result[run])
        return result.reshape(self._shape).transpose(self._restore)


@lru_cache(maxsize=256)
def _powers(modulus: int) -> Array:
    return np.array([pow(2, shift, modulus) for shift in range(300)], np.float64)


def _reduced(values: Array, modulus: int, out: Array | None = None) -> Array:
    """Whole numbers below 2^52, brought to about half the modulus in size."""
    multiples = np.multiply(values, 1 / modulus, out=out)
    np.rint(multiples, out=multiples)
    multiples *= modulus
    return np.asarray(np.subtract(values, multiples, out=multiples))


def _moduli(largest: int, bits: int) -> list[int]:
    moduli, whole = [], 1
    for candidate in range(largest, 0, -1):
        if math.gcd(candidate, whole) == 1:
            moduli.append(candidate)
            whole *= candidate
            if whole.bit_length() > bits:
                break
    return moduli


def product_parts(left: Array, right: Array, terms: int, multiply: Callable[[Array, Array], Array]) -> Iterator[Array]:
    """Arrays that add up to `multiply(left, right)`, which sums `terms` products of finite float32 values."""
    a, b = _Integers(left), _Integers(right)
    moduli = _moduli(min(2**24, math.isqrt(2**54 // terms) - 8), a.bits + b.bits + terms.bit_length() + 3)
    whole = math.prod(moduli)
    shares = [
        _reduced(multiply(a.residues(m, pow(whole // m, -1, m)), b.residues(m, 1)), m).astype(np.float32)
        for m in moduli
    ]
    # The product is the sum of each share times whole / modulus, less the nearest multiple of the whole.
    weights, count = [*(whole // m for m in moduli), whole], -(-whole.bit_length() // (2 * _LIMB)) * 2
    limbs = np.array([[weight >> (_LIMB * i) & ((1 << _LIMB) - 1) for weight in weights] for i in range(count)], float)
    shape, unit, inverses = shares[0].shape, a.unit + b.unit, 1 / np.array(moduli, float)
    del a, b
    rows = [shares.pop(0).ravel() for _ in moduli]
    parts: dict[int, Array] = {}  # most stay zero, since terms that cancel are what brings a sum here
    for start in range(0, len(rows[0]), _MOST_POINTS):
        run = slice(start, start + _MOST_POINTS)
        for i, pair in _digit_pairs([row[run] for row in rows], limbs, inverses):
            if i not in parts:
                parts[i] = np.zeros(len(rows[0]))
            np.multiply(pair, 2.0 ** (2 * _LIMB * i + unit), out=parts[i][run])
    del rows
    for i in sorted(parts, reverse=True):
        yield parts.pop(i).reshape(shape)


def _digit_pairs(shares: list[Array], limbs: Array, inverses: Array) -> Iterator[tuple[int, Array]]:
    """Those that are not all zero, each with its place."""
    stacked = np.empty((len(shares) + 1, len(shares[0])))
    np.stack(shares, out=stacked[:-1])
    if not stacked[:-1].any():
        return
    np.rint(-inverses @ stacked[:-1], out=stacked[-1])
    digits, carry = limbs @ stacked, np.empty(stacked.shape[1])
    for digit, higher in pairwise(digits):
        np.rint(np.multiply(digit, 2.0**-_LIMB, out=carry), out=carry)
        higher += carry
        digit -= np.multiply(carry, 2.0**_LIMB, out=carry)
    pairs = digits[1::2]
    pairs *= 2.0**_LIMB
    pairs += digits[::2]
    yield from ((int(i), pairs[i]) for i in np.flatnonzero(pairs.any(1)))
