"""Random operands and options, and the table of oracles.

An oracle takes a `Draw`, which fixes the first operand's data type and rank, and returns an `Example`.
"""

import math
import random
from dataclasses import dataclass

import ml_dtypes
import numpy as np

ORACLES = {}
ALL_TYPES = ("float32", "float16", "int32", "uint32", "int64", "uint64", "int8", "uint8")


def oracle(*names):
    """Return a decorator that registers a function as the oracle of the named operators."""

    def register(function):
        ORACLES.update(dict.fromkeys(names, function))
        return function

    return register


@dataclass
class Example:
    """The arguments of one call, and a check for each of its outputs."""

    arguments: list
    options: dict
    expected: list  # one check for each output


class Draw(random.Random):
    """A seeded source of random arguments for one operator, data type and rank."""

    def __init__(self, seed, name="", data_type="float32", rank=0):
        super().__init__(f"{seed} {name} {data_type} {rank}")
        self.name, self.data_type, self.rank = name, data_type, rank
        self.is_float = "float" in data_type
        self.numpy = np.random.default_rng(self.getrandbits(64))
        self.style = self.choice(["plain", "plain", "cancelling", "cancelling", "ties", "wide", "special"])

    def flip(self):
        return self.random() < 0.5

    def some(self, **options):
        """Return a random subset, about 70%, of the options. The others keep their defaults."""
        return {name: value for name, value in options.items() if self.random() < 0.7}

    def sizes(self, count, low=1, high=3):
        return [self.randint(low, high) for _ in range(count)]

    def shape(self, rank=None, most=24):
        shape = self.sizes(self.rank if rank is None else rank, 1, 5)
        while math.prod(shape) > most:
            axis = self.randrange(len(shape))
            shape[axis] = max(1, shape[axis] - 1)
        return shape

    def axis(self):
        return self.randrange(self.rank)

    def axes(self):
        return self.sample(range(self.rank), self.randint(0, self.rank))

    def shrunk(self, shape):
        """Return a random shape that broadcasts to `shape`."""
        return [self.choice([1, size, size]) for size in shape[self.choice([0, self.randint(0, len(shape))]) :]]

    def tensor(self, shape, data_type=None, style=None):
        """Return a read-only array of values in the draw's style, with a random memory layout."""
        data_type, count = data_type or self.data_type, math.prod(shape)
        make = self._floats if "float" in data_type else self._integers
        with np.errstate(all="ignore"):
            array = make(count, data_type, style or self.style).astype(data_type).reshape(shape)
        storage = self.choice(["c", "c", "c", "fortran", "strided", "reversed", "broadcast"]) if shape else "c"
        if storage == "fortran":
            array = np.asfortranarray(array)
        elif storage == "strided":
            array = np.repeat(array, 2, -1)[..., ::2]
        elif storage == "reversed":
            array = np.flip(array)
        elif storage == "broadcast":
            array = np.broadcast_to(array[:1], shape)
        array.flags.writeable = False
        return array

    def _floats(self, count, data_type, style):
        info, random = ml_dtypes.finfo(data_type), self.numpy
        plain, signs = random.standard_normal(count), random.choice([-1.0, 1.0], count)
        lowest = info.minexp - info.nmant
        if style == "cancelling":  # a few magnitudes, far apart, so that the large ones often vanish from a sum
            return signs * random.choice([1.5 * 2.0 ** (info.maxexp // 2 - 2), 1.0, 2.0 ** (lowest // 2)], count)
        if style == "ties":
            return signs * random.choice([1, 1, 1 + info.eps, info.eps / 2, info.eps / 2, info.eps**3, 0], count)
        if style == "wide":
            return signs * np.ldexp(random.uniform(1, 1.99, count), random.integers(lowest, info.maxexp, count))
        if style == "special":
            special = signs * random.choice([0, 0, 1, np.inf, np.nan, info.max, info.smallest_subnormal], count)
            return np.where(random.random(count) < self.choice([0.1, 0.5, 1]), special, plain)
        return plain

    def _integers(self, count, data_type, style):
        info = np.iinfo(data_type)
        if style in ("plain", "ties"):
            return self.numpy.integers(max(info.min, -4), 5, count)
        if style == "special":
            edges = [info.min, info.min + 1, max(info.min, -1), 0, 1, info.max - 1, info.max]
            return self.numpy.choice(np.array(edges, data_type), count)
        return self.numpy.integers(info.min, info.max, count, data_type, endpoint=True)
