"""Keeping case names stable when an option value or a data type is added.

Adding one value changes every row of a covering array, and the rows are case names. So the arrays use only the values
listed in released.json, and a later value gets rows of its own.
"""

import json
from collections.abc import Iterator
from importlib.resources import files
from itertools import combinations
from typing import Any

from .covering import Factors, each_value

RELEASED: dict[str, Factors] = {
    subject: factors
    for subjects, factors in json.loads(files(__package__).joinpath("released.json").read_bytes()).items()
    for subject in subjects.split()
}


def released(subject: str, factors: Factors) -> dict[str, list[Any]]:
    """Return an operator's factors with only the values in released.json, or with all if it is not listed there."""
    known = RELEASED.get(subject, factors)
    return {key: [value for value in values if value in known[key]] for key, values in factors.items() if key in known}


def added(subject: str, factors: Factors) -> list[tuple[str, Any]]:
    """Return each (factor, value) of an operator that released.json does not list."""
    known = RELEASED.get(subject, factors)
    return [(key, x) for key, values in factors.items() for x in dict.fromkeys(values) if x not in known.get(key, ())]


def added_pairs(subject: str, factors: Factors) -> Iterator[dict[str, Any]]:
    """Yield rows that pair each value missing from released.json with every other. Further values change no row."""
    first, later = released(subject, factors), added(subject, factors)
    for key, value in later:
        others = {other: values for other, values in first.items() if other != key}
        yield from ({key: value, **row} for row in each_value(others))
    yield from (dict(sorted((a, b))) for a, b in combinations(later, 2) if a[0] != b[0])
