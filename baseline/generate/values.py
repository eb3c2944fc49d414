"""Styles of test data. A style is a function that returns `count` values that provoke one kind of kernel fault."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from ..core.data_types import FORMATS, TYPES, Array, Shape, convert, is_float
from ..support.integers import ceil_div
from .stream import Stream


@dataclass(frozen=True, slots=True)
class Domain:
    """The range from which an operand's test values are drawn, chosen so that results vary and stay finite."""

    low: float = -4.0
    high: float = 4.0
    integers: tuple[int, int] = (-120, 120)  # the range for integer types
    unsigned: tuple[int, int] | None = None  # the range for unsigned types, if it differs
    reach: float = 1.0  # the share of a float type's exponent range that can be used without overflow
    # Gives the largest integer that is safe, from the type's maximum and the number of values.
    limit: Callable[[int, int], int] = lambda highest, count: highest
    nonzero: bool = False
    squared: bool = False  # whether the operator squares the values
    signed_styles: bool = False  # whether styles that draw from a list may use both signs although `low` is positive


Style = Callable[[Random, str, int, Domain], Any]  # returns a list, or for the style "bulk" an array

_MANY = 4096  # more values than this are shuffled by NumPy, for speed
_LANDMARKS = (0, 0.001, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4.5, 5.25, 6, 6.5)
_MODERATE = (7.5, 9, 12, 15, 17, 20, 30, 45, 60, 80, 87, 89, 100, 120, 200, 750, 1000, 5000)
_TAILS = (1e-7, 3e-6, 1e-4, 0.003, 4.5, 5.5, 7, 9, 13, 18, 25, 40, 70, 78, 86)


def _distinct(random: Random, population: Sequence[Any], count: int) -> list[Any]:
    """Return `count` items of the population in a random order, repeating one only when all are used."""
    if count > _MANY:  # unlike NumPy's Generator, RandomState gives the same numbers in every release
        shuffles = np.random.RandomState(random.getrandbits(32))
        order = [shuffles.permutation(len(population)) for _ in range(ceil_div(count, len(population)))]
        return [population[i] for i in np.concatenate(order)[:count].tolist()]
    values: list[Any] = []
    while len(values) < count:
        values += random.sample(population, min(len(population), count - len(values)))
    return values


def _signed(magnitudes: Sequence[float], domain: Domain) -> list[float]:
    """Return the magnitudes, and their negatives too if the domain allows them."""
    return [*magnitudes, *(-x for x in magnitudes if x)] if domain.low < 0 or domain.signed_styles else list(magnitudes)


def _integer_range(data_type: str, domain: Domain) -> tuple[int, int]:
    lowest, highest = TYPES[data_type].range
    low, high = domain.unsigned if lowest == 0 and domain.unsigned else domain.integers
    return max(low, lowest), min(high, highest)


def ordinary(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return distinct values, so that reading a wrong element shows.

    Floats are short decimals, which are brief in JSON and still use every bit of the significand.
    """
    if not is_float(data_type):
        low, high = _integer_range(data_type, domain)
        if count > high - low and domain.integers == Domain().integers and domain.unsigned is None:
            reach = min(count, domain.limit(2**31, count))
            low, high = _integer_range(data_type, Domain(integers=(-reach, reach)))
        return [x or int(domain.nonzero) for x in _distinct(random, range(low, high + 1), count)]
    scale = 100 if count < (domain.high - domain.low) * 100 else 1000
    steps = range(round(domain.low * scale), round(domain.high * scale))
    return [(x + (x >= 0)) / scale for x in _distinct(random, steps, count)]


def bulk(random: Random, data_type: str, count: int, domain: Domain) -> Array:
    """Return floats like the ordinary ones, drawn with NumPy so that millions take little time."""
    values = Stream(str(random.random())).distinct((count,)) * np.float32((domain.high - domain.low) / 8)
    values += np.float32((domain.high + domain.low) / 2)
    return np.asarray(values + np.copysign(np.float32(2**-7), values))  # away from zero, so that no quotient overflows


def wide(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return values from the type's whole range, which a narrower type could not hold."""
    if is_float(data_type):
        decades = round(math.floor(math.log10(TYPES[data_type].highest / 6.5)) * domain.reach)
        signs = ("", "-") if domain.low < 0 else ("",)
        exponents = _distinct(random, range(-decades, max(decades, 1)), count)
        return [float(f"{random.choice(signs)}{random.randrange(100, 999) / 100}e{e}") for e in exponents]
    lowest, highest = TYPES[data_type].range
    top = domain.limit(highest, count)
    floors = [2**bits for bits in (3, 7, 15, 24, 31, 32, 53) if 2**bits < top // 2] + [top // 2 + 1] * 2
    values = [random.randrange(floor, min(2 * floor, top)) | 1 for floor in _distinct(random, floors, count)]
    values = [-x if lowest and domain.integers[0] < 0 and i % 2 else x for i, x in enumerate(values)]
    if top == highest and count > 3:
        values[:2] = highest, lowest or int(domain.nonzero)
    random.shuffle(values)
    return values


def close(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return neighbouring values, which would become equal in a narrower type."""
    offsets = _distinct(random, range(min(count, 60)), count)
    if is_float(data_type):
        return [1.5 + offset * FORMATS[data_type].epsilon for offset in offsets]
    top = domain.limit(TYPES[data_type].highest, count)
    return [top - offset % top for offset in offsets]


def high_bits(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return integers that differ only in the upper half of their bits."""
    lowest, highest = TYPES[data_type].range
    half = (highest.bit_length() + 1) // 2
    return [(x << half) + 5 for x in _distinct(random, range(-4 if lowest else 0, 7), count)]


def _limits(data_type: str) -> list[float]:
    own = FORMATS[data_type]
    return [own.largest, -own.largest, own.smallest_normal, -own.smallest_normal]


def _rows_of(value: float) -> Style:
    """Return a data generator that fills the first half with `value`, so that some reduction sees nothing else."""
    return lambda random, data_type, count, domain: (
        [value] * ceil_div(count, 2) + ordinary(random, data_type, count, domain)
    )[:count]


def _with_one(value: float, divisor: int) -> Style:
    """Return a generator of random data that has `value` at the index `count // divisor`."""

    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        values = ordinary(random, data_type, count, domain)
        values[count // divisor] = value
        return values

    return style


def masked_start(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return two rows, of which the first is mostly -Infinity, so that a blockwise softmax meets an empty block."""
    masked = count * 3 // 8
    return [-math.inf] * masked + ordinary(random, data_type, count - masked, domain)


def one_huge(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return ones and a single integer near the type's maximum. Neither their sum nor their product overflows."""
    values = [1] * count
    values[random.randrange(count)] = TYPES[data_type].highest // 8 * 7 | 1
    return values


def overflowing(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return values so large that adding or multiplying them overflows."""
    if not is_float(data_type):
        return wide(random, data_type, count, Domain(integers=domain.integers, nonzero=domain.nonzero))
    largest = FORMATS[data_type].largest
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
    """Return values near zero. Their squares stay normal numbers if the operator squares them."""
    values = _scaled(0.002)(random, data_type, count, domain)
    least = 2 * math.sqrt(FORMATS[data_type].smallest_normal) if domain.squared else 0
    return [round(x + math.copysign(least, x), 8) for x in values]


def staggered(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return a first half near 150 and a second near -150, so that no single shift keeps all exponentials in range."""
    return [
        round(x + (150 if 2 * i < count else -150), 2) for i, x in enumerate(ordinary(random, data_type, count, domain))
    ]


def _from(magnitudes: Sequence[float]) -> Style:
    """Return a data generator that draws from these magnitudes, except those that are subnormal in the type."""

    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        smallest = FORMATS[data_type].smallest_normal
        return _distinct(random, _signed([x for x in magnitudes if x >= smallest or x == 0], domain), count)

    return style


def halves(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return rounding ties, their neighbours, and numbers too large to have a fraction or to fit an int32."""
    epsilon, largest = FORMATS[data_type].epsilon, FORMATS[data_type].largest
    beyond = (3e9, 1e20) if largest > 1e20 else (min(40000, largest), largest)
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
    """Return both signs of magnitudes from 1 to near the maximum, since a kernel may be wrong in one band only."""
    top = FORMATS[data_type].max_exponent - 2
    return [(-1) ** i * math.ldexp(random.randrange(8, 16) / 8, i * top // count) for i in range(count)]


def finite_values(data_type: str) -> Array:
    """Return every finite value of a float type of at most 16 bits as float64, in increasing order, with one zero."""
    record = TYPES[data_type]
    with np.errstate(invalid="ignore"):
        values = np.arange(2**record.bits).astype(f"u{record.bits // 8}").view(record.dtype).astype(np.float64)
    return np.unique(values[np.isfinite(values)] + 0.0)


def any_value(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return distinct values from the whole of a narrow float type, which may have few in the usual range."""
    return _distinct(random, finite_values(data_type).tolist(), count)


def small_integers(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
    """Return non-zero integers of size 3 at most. Their sums are exact in any order, and many values are tied."""
    low = -3 if (domain.low < 0 or domain.signed_styles) and TYPES[data_type].is_signed else 1
    return [random.choice([x for x in range(low, 4) if x]) for _ in range(count)]


def _sprinkled(specials: Callable[[str], Sequence[float]], share: int = 3) -> Style:
    """Return a generator of random data in which one value in every `share` is one of the data type's `specials`."""

    def style(random: Random, data_type: str, count: int, domain: Domain) -> list[Any]:
        values = ordinary(random, data_type, count, domain)
        usable = [x for x in specials(data_type) if (domain.low < 0 or not x < 0) and (x != 0 or not domain.nonzero)]
        for i, position in enumerate(random.sample(range(count), ceil_div(count, share)) if usable else ()):
            values[position] = usable[i % len(usable)]
        return values

    return style


def _subnormals(data_type: str) -> list[float]:
    return [FORMATS[data_type].smallest_subnormal * x for x in (1, -3, 100, -700)]


STYLES: dict[str, Style] = {
    "ordinary": ordinary,
    "bulk": bulk,
    "wide": wide,
    "close": close,
    "high-bits": high_bits,
    "limits": _sprinkled(_limits),
    "row-of-zeros": _rows_of(0),
    "row-of-infinities": _rows_of(math.inf),
    "row-of-minus-infinities": _rows_of(-math.inf),
    "one-huge": one_huge,
    "one-infinity": _with_one(math.inf, 2),  # it starts a middle row, to expose reads past the end of a row
    "one-nan": _with_one(math.nan, 4),  # it lies in the middle of the first of two rows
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
    "any-value": any_value,
    "halves": halves,
    "small-whole": small_integers,
    "zeros": _sprinkled(lambda data_type: [0]),
    "infinities": _sprinkled(lambda data_type: [math.inf, -math.inf], 4),
    "minus-infinities": _sprinkled(lambda data_type: [-math.inf]),
    "nans": _sprinkled(lambda data_type: [math.nan], 5),
    "signed-zeros": _sprinkled(lambda data_type: [-0.0, -0.0, 0.0], 2),
    "subnormals": _sprinkled(_subnormals, 2),
}


def truth_values(random: Random, count: int, share_true: float = 0.5) -> list[int]:
    """Return a shuffled mix of zeros and true bytes.

    The true ones defeat shortcuts: some have no bit in common, some have the sign bit, and some add or multiply to 0 in
    eight bits.
    """
    truths = _distinct(random, (1, 2, 4, 16, 64, 127, 128, 128, 254, 255), max(1, round(count * share_true)))
    values = (truths + [0] * count)[:count] if count > 1 else [random.choice((0, truths[0]))]
    random.shuffle(values)
    return values


def with_extremes_last(values: list[Any]) -> list[Any]:
    """Move the maximum and the minimum to the end, where only the remainder loop of a SIMD kernel sees them."""
    for position, pick in ((-1, max), (-2, min)):
        at = values.index(pick(values))
        values[at], values[position] = values[position], values[at]
    return values


def as_tensor(values: Sequence[Any], data_type: str, shape: Shape) -> Array:
    """Return the values as an array of this type and shape. A float that is too large overflows as in a cast."""
    return convert(np.array(values, np.float64 if is_float(data_type) else data_type), data_type).reshape(shape)
