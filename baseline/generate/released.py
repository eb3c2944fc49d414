"""The values that each covering array had when its cases were released.

A covering array changes throughout when one value is added, and its rows are case names. So it keeps to the values
in released.json, and any later value gets rows of its own.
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
    """The factors without what was added later. For a subject that is not listed yet, all of them."""
    known = RELEASED.get(subject, factors)
    return {key: [value for value in values if value in known[key]] for key, values in factors.items() if key in known}


def added(subject: str, factors: Factors) -> list[tuple[str, Any]]:
    """Each (factor, value) that came later."""
    known = RELEASED.get(subject, factors)
    return [(key, x) for key, values in factors.items() for x in dict.fromkeys(values) if x not in known.get(key, ())]


def added_pairs(subject: str, factors: Factors) -> Iterator[dict[str, Any]]:
    """Rows that pair each later value with every other. No row depends on what else was added."""
    first, later = released(subject, factors), added(subject, factors)
    for key, value in later:
        others = {other: values for other, values in first.items() if other != key}
        yield from ({key: value, **row} for row in each_value(others))
    yield from (dict(sorted((a, b))) for a, b in combinations(later, 2) if a[0] != b[0])
