"""Covering arrays: small tables in which every value, or every pair of values, of several factors occurs."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from random import Random
from typing import Any

Factors = Mapping[str, Sequence[Any]]


def each_value(factors: Factors) -> Iterator[dict[str, Any]]:
    """Yield rows in which every value of every factor occurs at least once."""
    for i in range(max(map(len, factors.values()), default=0)):
        yield {key: values[(i + column) % len(values)] for column, (key, values) in enumerate(factors.items())}


def each_pair(factors: Factors) -> Iterator[dict[str, Any]]:
    """Yield a pairwise covering array, built greedily: any two values of different factors share some row."""
    random, keys = Random(0), list(factors)
    counts = [len(factors[key]) for key in keys]
    columns = list(combinations(range(len(keys)), 2))
    missing = {(a, i, b, j) for a, b in columns for i in range(counts[a]) for j in range(counts[b])}

    def gain(row: dict[int, int], column: int, value: int) -> int:
        return sum((*min((column, value), other), *max((column, value), other)) in missing for other in row.items())

    while missing:
        a, i, b, j = min(missing, key=lambda pair: (-counts[pair[0]] * counts[pair[2]], pair))
        row = {a: i, b: j}
        for column in random.sample(range(len(keys)), len(keys)):
            if column not in row:
                row[column] = max(random.sample(range(counts[column]), counts[column]), key=partial(gain, row, column))
        missing -= {(a, row[a], b, row[b]) for a, b in columns}
        yield {key: factors[key][row[column]] for column, key in enumerate(keys)}
