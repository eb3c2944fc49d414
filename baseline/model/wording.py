"""How the reports of a search write numbers and lists."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

_MAX_LISTED_LAYERS = 12


def listed(names: Sequence[str]) -> str:
    """Return names joined by " + ", with only a count for those after the first few."""
    more = len(names) - _MAX_LISTED_LAYERS
    return " + ".join(names[:_MAX_LISTED_LAYERS]) + (f" and {more} more" if more > 0 else "")


def count_operators(operators: Iterable[str]) -> str:
    """Return text such as "13 Sum, 1 Conv"."""
    return ", ".join(f"{count} {operator}" for operator, count in Counter(operators).most_common())


def percent(share: float) -> str:
    """Return a relative error as a percentage, or in scientific notation if it is below 0.1%."""
    if not share or share >= 0.0995:
        return f"{share:,.0%}"
    return f"{share:.1%}" if share >= 1e-3 else f"{share:.1e}"


def json_number(number: float) -> float | str:
    """Return an error figure for a JSON report. An infinity or a NaN, which JSON lacks, becomes "Infinity"."""
    return number if math.isfinite(number) else "Infinity"
