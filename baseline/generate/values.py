"""Strategies for tensor data. Each style is a way in which kernels go wrong."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from ..core.data_types import TYPES, Array, Shape, is_float


@dataclass(frozen=True, slots=True)
class Domain:
    """The values on which an operand gives informative results."""

    low: float = -4.0
    high: float = 4.0
    whole: tuple[int, int] = (-120, 120)  # the same for integers
    unsigned: tuple[int, int] | None = None  # if unsigned types need another range
    reach: float = 1.0  # the share of a float type's exponent range that stays clear of overflow
    limit: Callable[[int, int], int] = lambda highest, count: highest  # the largest safe integer, among `count`
    nonzero: bool = False
    squared: bool = False  # the operator squares them
    signed_styles: bool = False  # ordinary values are positive, but listed ones take both signs


Style = Callable[[Random, str, int, Domain], Sequence[Any]]

_MANY = 4096  # values, which NumPy then shuffles
_LANDMARKS = (0, 0.001, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4.5, 5.25, 6, 6.5)
_MODERATE = (7.5, 9, 12, 15, 17, 20, 30, 45, 60, 80, 87, 89, 100, 120, 200, 750, 1000, 5000)
_TAILS = (1e-7, 3e-6, 1e-4, 0.003, 4.5, 5.5, 7, 9, 13, 18, 25, 40, 70, 78, 86)


def _distinct(random: Random, population: Sequence[Any], count: int) -> list[Any]:
    """As many different values as there are to be had."""
    if count > _MANY:  # unlike NumPy's Generator, RandomState keeps its stream
        shuffles = np.random.RandomState(random.getrandbits(32))
        order = [shuffles.permutation(len(population)) for _ in range(-(-count // len(population)))]
        return [population[i] for i in np.concatenate(order)[:count].tolist()]
    values: list[Any] = []
    while len(values) < count:
        values += random.sample(population, min(len(population), count - len(values)))
    return values


def _signed(magnitudes: Sequence[float], domain: Domain) -> list[float]:
    return [*magnitudes, *(-x for x in magnitudes if x)] if domain.low < 0 or domain.signed_styles else list(magnitudes)


def _whole_range(data_type: str, domain: Domain) -> tuple[int, int]:
    lowest, highest = TYPES[data_type].range
    low, high = domain.unsigned if lowest == 0 and domain.unsigned else domain.whole
    return max(low, lowest), min(high, highest)


def ordinary(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Distinct, so that a wrong location shows. Floats are short decimals, which use every bit of the type."""
    if not is_float(data_type):
        low, high = _whole_range(data_type, domain)
        if count > high - low and domain.whole == Domain().whole and domain.unsigned is None:
            reach = min(count, domain.limit(2**31, count))
            low, high = _whole_range(data_type, Domain(whole=(-reach, reach)))
        return [x or int(domain.nonzero) for x in _distinct(random, range(low, high + 1), count)]
    scale = 100 if count < (domain.high - domain.low) * 100 else 1000
    steps = range(round(domain.low * scale), round(domain.high * scale))
    return [(x + (x >= 0)) / scale for x in _distinct(random, steps, count)]


def wide(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Values that only the true type can hold."""
    if is_float(data_type):
        decades = round(math.floor(math.log10(TYPES[data_type].highest / 6.5)) * domain.reach)
        signs = ("", "-") if domain.low < 0 else ("",)
        exponents = _distinct(random, range(-decades, max(decades, 1)), count)
        return [float(f"{random.choice(signs)}{random.randrange(100, 999) / 100}e{e}") for e in exponents]
    lowest, highest = TYPES[data_type].range
    top = domain.limit(highest, count)
    floors = [2**bits for bits in (3, 7, 15, 24, 31, 32, 53) if 2**bits < top // 2] + [top // 2 + 1] * 2
    values = [random.randrange(floor, min(2 * floor, top)) | 1 for floor in _distinct(random, floors, count)]
    values = [-x if lowest and domain.whole[0] < 0 and i % 2 else x for i, x in enumerate(values)]
    if top == highest and count > 3:
        values[:2] = highest, lowest or int(domain.nonzero)
    random.shuffle(values)
    return values


def close(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Neighbours that any narrower type would merge."""
    offsets = _distinct(random, range(min(count, 60)), count)
    if is_float(data_type):
        return [1.5 + offset * float(np.finfo(data_type).eps) for offset in offsets]
    top = domain.limit(TYPES[data_type].highest, count)
    return [top - offset % top for offset in offsets]


def high_bits(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Integers that differ only in their upper half."""
    lowest, highest = TYPES[data_type].range
    half = (highest.bit_length() + 1) // 2
    return [(x << half) + 5 for x in _distinct(random, range(-4 if lowest else 0, 7), count)]


def _limits(data_type: str) -> list[float]:
    limits = np.finfo(data_type)
    return [float(x) for x in (limits.max, limits.min, limits.smallest_normal, -limits.smallest_normal)]


def _rows_of(value: float) -> Style:
    """A whole row of one value, so that a reduction or a window has nothing else."""
    return lambda random, data_type, count, domain: (
        [value] * -(-count // 2) + ordinary(random, data_type, count, domain)
    )[:count]


def one_infinity(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """At the start of a middle row, where the row before it must not see it."""
    values = ordinary(random, data_type, count, domain)
    values[count // 2] = math.inf
    return values


def one_nan(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return ordinary values with one NaN, in the middle of the first of two rows."""
    values = ordinary(random, data_type, count, domain)
    values[count // 4] = math.nan
    return values


def masked_start(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return two rows, of which the first is mostly -Infinity, so that a blockwise softmax meets an empty block."""
    masked = count * 3 // 8
    return [-math.inf] * masked + ordinary(random, data_type, count - masked, domain)


def one_huge(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Ones, and a single integer in the top half of the range: safe to add or multiply."""
    values = [1] * count
    values[random.randrange(count)] = TYPES[data_type].highest // 8 * 7 | 1
    return values


def overflowing(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    if not is_float(data_type):
        return wide(random, data_type, count, Domain(whole=domain.whole, nonzero=domain.nonzero))
    largest = float(np.finfo(data_type).max)
    return [largest * x for x in _distinct(random, _signed((0.5, 0.625, 0.75, 0.875), domain), count)]


def _with_sign(sign: int) -> Style:
    return lambda random, data_type, count, domain: [
        sign * (abs(x) or 1) for x in ordinary(random, data_type, count, domain)
    ]


def _scaled(factor: float, offset: float = 0) -> Style:
    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        return [round(x * factor + offset, 8) for x in ordinary(random, data_type, count, domain)]

    return style


def small(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """But with squares that are normal numbers, where an engine that flushes the others would rightly give 0."""
    values = _scaled(0.002)(random, data_type, count, domain)
    least = 2 * math.sqrt(np.finfo(data_type).smallest_normal) if domain.squared else 0
    return [round(x + math.copysign(least, x), 8) for x in values]


def staggered(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """The two halves far apart, so that one shift cannot serve both."""
    return [
        round(x + (150 if 2 * i < count else -150), 2) for i, x in enumerate(ordinary(random, data_type, count, domain))
    ]


def _from(magnitudes: Sequence[float]) -> Style:
    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        smallest = float(np.finfo(data_type).smallest_normal)
        return _distinct(random, _signed([x for x in magnitudes if x >= smallest or x == 0], domain), count)

    return style


def halves(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Rounding ties, their neighbours, and numbers too large to have a fraction or to fit an int32."""
    epsilon = float(np.finfo(data_type).eps)
    beyond = (3e9, 1e20) if data_type == "float32" else (40000, 65504)
    near = (
        0.5 - epsilon / 4,
        0.5 + epsilon / 2,
        1 - epsilon / 2,
        2.5 + 2 * epsilon,
        0.5 / epsilon + 0.5,
        1 / epsilon + 1,
    )
    return _distinct(random, _signed((0.5, 1.5, 2.5, 3.5, 4.5, 1, 2, *near, *beyond), domain), count)


def every_exponent(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Both signs of magnitudes from 1 to near the largest, since a kernel may go wrong in any band between."""
    top = np.finfo(data_type).maxexp - 3
    return [(-1) ** i * math.ldexp(random.randrange(8, 16) / 8, i * top // count) for i in range(count)]


def small_whole(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Sums of these are exact in any order, and many are tied."""
    low = -3 if (domain.low < 0 or domain.signed_styles) and TYPES[data_type].is_signed else 1
    return [random.choice([x for x in range(low, 4) if x]) for _ in range(count)]


def _sprinkled(specials: Callable[[str], Sequence[float]], share: int = 3) -> Style:
    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        values = ordinary(random, data_type, count, domain)
        usable = [x for x in specials(data_type) if (domain.low < 0 or not x < 0) and (x != 0 or not domain.nonzero)]
        for i, position in enumerate(random.sample(range(count), -(-count // share)) if usable else ()):
            values[position] = usable[i % len(usable)]
        return values

    return style


def _subnormals(data_type: str) -> list[float]:
    return [float(np.finfo(data_type).smallest_subnormal) * x for x in (1, -3, 100, -700)]


STYLES: dict[str, Style] = {
    "ordinary": ordinary,
    "wide": wide,
    "close": close,
    "high-bits": high_bits,
    "limits": _sprinkled(_limits),
    "row-of-zeros": _rows_of(0),
    "row-of-infinities": _rows_of(math.inf),
    "row-of-minus-infinities": _rows_of(-math.inf),
    "one-huge": one_huge,
    "one-infinity": one_infinity,
    "one-nan": one_nan,
    "masked-start": masked_start,
    "overflowing": overflowing,
    "negative": _with_sign(-1),
    "positive": _with_sign(1),
    "small": small,
    "large": _scaled(23),
    "near-100": _scaled(1, 100),
    "near-1000": _scaled(1, 1000),
    "near-minus-200": _scaled(1, -200),
    "staggered": staggered,
    "landmarks": _from(_LANDMARKS),
    "moderate": _from(_MODERATE),
    "tails": _from(_TAILS),
    "every-exponent": every_exponent,
    "halves": halves,
    "small-whole": small_whole,
    "zeros": _sprinkled(lambda data_type: [0]),
    "infinities": _sprinkled(lambda data_type: [math.inf, -math.inf], 4),
    "minus-infinities": _sprinkled(lambda data_type: [-math.inf]),
    "nans": _sprinkled(lambda data_type: [math.nan], 5),
    "signed-zeros": _sprinkled(lambda data_type: [-0.0, -0.0, 0.0], 2),
    "subnormals": _sprinkled(_subnormals, 2),
}


def truth_values(random: Random, count: int, share_true: float = 0.5) -> list[int]:
    """True values with no bit in common, with the sign bit, and that add or multiply to 0 in eight bits."""
    truths = _distinct(random, (1, 2, 4, 16, 64, 127, 128, 128, 254, 255), max(1, round(count * share_true)))
    values = (truths + [0] * count)[:count] if count > 1 else [random.choice((0, truths[0]))]
    random.shuffle(values)
    return values


def with_extremes_last(values: list[Any]) -> list[Any]:
    """So that a maximum or minimum depends on the tail of a vectorized loop."""
    for position, pick in ((-1, max), (-2, min)):
        at = values.index(pick(values))
        values[at], values[position] = values[position], values[at]
    return values


def as_tensor(values: Sequence[Any], data_type: str, shape: Shape) -> Array:
    with np.errstate(over="ignore"):
        return np.array(values, np.float64 if is_float(data_type) else data_type).astype(data_type).reshape(shape)
