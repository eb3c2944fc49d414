"""Delta debugging: removing items from a list for as long as a failure remains."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..support.integers import ceil_div

Item = TypeVar("Item")


def minimize(items: Sequence[Item], fails: Callable[[list[Item]], bool], max_tests: float = math.inf) -> list[Item]:
    """Return a short subsequence of `items` for which `fails` is true, given that it is true for all of them.

    It tries to remove each half, then each quarter, and so on down to single items, and never tests an empty list.
    Unless `max_tests` ends the search, no single item of the result can be removed.
    """
    kept, size, tests = list(items), len(items), 0
    while len(kept) > 1 and tests < max_tests:
        size, start, length_before = ceil_div(min(size, len(kept)), 2), 0, len(kept)
        while start < len(kept) and size < len(kept) and tests < max_tests:
            tests += 1
            if fails(rest := kept[:start] + kept[start + size :]):
                kept = rest
            else:
                start += size
        if size == 1 and len(kept) == length_before:
            break
    return kept
