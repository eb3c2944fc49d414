"""Integer arithmetic that the standard library lacks."""

from typing import Any, TypeVar, cast

Integers = TypeVar("Integers")


def ceil_div(dividend: Integers, divisor: Any) -> Integers:
    """Divide and round up, exactly. The operands may be Python integers or NumPy integer arrays."""
    return cast(Integers, -(-cast(Any, dividend) // divisor))
