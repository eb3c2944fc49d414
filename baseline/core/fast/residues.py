"""Exact products of factors whose exponents lie far apart, by the Chinese remainder theorem.

Slices take a product for each pair, so they cost the square of the span. Residues take one for each modulus.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ..data_types import Array
from .exact import cut

_LIMB = 22  # bits
_MOST_POINTS = 4096  # put together at once


class _Integers:
    """float32 values as whole multiples of one unit, each a significand and a shift."""

    def __init__(self, values: Array) -> None:
        fractions, exponents = np.frexp(values)
        present = exponents[fractions != 0]
        self.unit = int(present.min(initial=128)) - 24
        self.bits = max(int(present.max(initial=-150)) - self.unit, 0)
        self._significands, self._shifts = fractions * 2.0**24, (exponents - 24 - self.unit).astype(np.intp)
        self._shifts.clip(0, self.bits, out=self._shifts)

    def residues(self, modulus: int, factor: int) -> Array:
        powers = _powers(modulus)[: self.bits + 1] * factor % modulus
        return _reduced(powers[self._shifts] * self._significands, modulus)


@lru_cache(maxsize=256)
def _powers(modulus: int) -> Array:
    return np.array([pow(2, shift, modulus) for shift in range(300)], np.float64)


def _reduced(values: Array, modulus: int) -> Array:
    """Whole numbers below 2^52, brought to about half the modulus in size."""
    multiples = np.rint(values * (1 / modulus))
    multiples *= modulus
    return np.asarray(np.subtract(values, multiples, out=multiples))


def _moduli(largest: int, bits: int) -> list[int]:
    moduli, whole = [], 1
    for candidate in range(largest - 1, 0, -2):
        if math.gcd(candidate, whole) == 1:
            moduli.append(candidate)
            whole *= candidate
            if whole.bit_length() > bits:
                break
    return moduli


def product_parts(left: Array, right: Array, terms: int, multiply: Callable[[Array, Array], Array]) -> Iterator[Array]:
    """Arrays that add up to `multiply(left, right)`, which sums `terms` products of finite float32 values."""
    a, b = _Integers(left), _Integers(right)
    moduli = _moduli(1 << min(24, (53 - terms.bit_length()) // 2), a.bits + b.bits + terms.bit_length() + 3)
    whole = math.prod(moduli)
    shares = [
        _reduced(multiply(a.residues(m, pow(whole // m, -1, m)), b.residues(m, 1)), m).astype(np.float32)
        for m in moduli
    ]
    # The product is the sum of each share times whole / modulus, less the nearest multiple of the whole.
    weights, count = [*(whole // m for m in moduli), whole], -(-whole.bit_length() // (2 * _LIMB)) * 2
    limbs = np.array([[weight >> (_LIMB * i) & ((1 << _LIMB) - 1) for weight in weights] for i in range(count)], float)
    rows, inverses = np.array(shares).reshape(len(moduli), -1), 1 / np.array(moduli, float)
    parts = np.empty((count // 2, rows.shape[1]))
    for start in range(0, rows.shape[1], _MOST_POINTS):
        some = rows[:, start : start + _MOST_POINTS].astype(np.float64)
        digits = limbs @ np.vstack([some, -np.rint(inverses @ some)])
        for i in range(count - 1):
            carry, digits[i] = cut(digits[i], 3 * 2.0 ** (51 + _LIMB))
            digits[i + 1] += carry * 2.0**-_LIMB
        parts[:, start : start + _MOST_POINTS] = digits[0::2] + digits[1::2] * 2.0**_LIMB
    for i in reversed(range(len(parts))):
        if parts[i].any():
            yield (parts[i] * 2.0 ** (2 * _LIMB * i + a.unit + b.unit)).reshape(shares[0].shape)
