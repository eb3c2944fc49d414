"""Option values and styles of test data that several operators share.

A set of styles maps the name of each to the reason why its cases are advisory, or to "" if they are not.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

from ...accuracy.expected import SIGN_OF_ZERO, SUBNORMAL
from ...core.data_types import TYPES, Shape, is_float
from ..draw import Draw, Family
from ..shapes import with_unit_axes

FLAG = (None, False, True)
PRESENT = (False, True)

ADVISORY_STYLES = {"nans": "nan", "signed-zeros": SIGN_OF_ZERO, "subnormals": SUBNORMAL}
COPY_STYLES = {"wide": "", "infinities": "", **ADVISORY_STYLES, "nans": ""}
ORDER_STYLES = {
    **dict.fromkeys(["wide", "close", "negative", "positive", "limits", "infinities"], ""),
    **ADVISORY_STYLES,
}
INFINITE_ROWS = {"row-of-infinities": "", "row-of-minus-infinities": ""}
INTEGER_ORDER_STYLES = {"wide": "", "high-bits": "", "close": "", "negative": "", "positive": ""}
WRAPPING_STYLES = {"wide": "", "negative": "", "overflowing": "integer-overflow"}

ONE_WAY = ("same", "scalar", "one", "vector", "lower-rank", "inner", "outer", "alternate", "inner-lower-rank")
BROADCASTS = (*ONE_WAY, "both", "both-lower-rank")
# For each of three axes: whether the first operand, the second or neither has size 1 there.
EVERY_BROADCAST: list[dict[str, Any]] = [
    {"rank": 3, "choices": {"broadcast": "".join(letters), "swap": False}} for letters in product("=ab", repeat=3)
]
# An operand with leading axes of size 1, so that broadcasting changes the rank and no value.
ADDED_AXES = {"shape": (1, 1, 5), "choices": {"broadcast": "vector"}}

# Makes the family of an operator that only moves data, so that it must copy every value unchanged.
movement_family = partial(Family, styles=COPY_STYLES, integer_styles={"wide": ""})


def along_axes(draw: Draw) -> None:
    """Draw a call that has one operand and the option `axes`."""
    draw.axes()
    draw.primary_input()


def broadcast_pair(draw: Draw, full: Sequence[int], kind: str) -> tuple[Shape, Shape]:
    """Return two shapes that broadcast to `full`. If only one is smaller than it, that is the second.

    `kind` is one of `BROADCASTS`, or has a letter for each axis: "a" or "b" for the operand of size 1 there, or "=".
    """
    full, axes = tuple(full), range(len(full))
    if kind not in BROADCASTS:
        first, second = ([axis for axis in axes if kind[axis] == letter] for letter in "ab")
        return with_unit_axes(full, first), with_unit_axes(full, second)
    cut = draw.random.randrange(1, len(full)) if len(full) > 1 else len(full)
    wide_axes, start = [axis for axis in axes if full[axis] > 1], draw.random.randrange(2)
    odd, even = wide_axes[start::2], wide_axes[1 - start :: 2]
    if kind.startswith("both"):
        return with_unit_axes(full, odd), with_unit_axes(full, even)[int(kind != "both") :]
    return full, {
        "same": full,
        "scalar": (),
        "one": (1,) * len(full),
        "vector": full[-1:],
        "lower-rank": full[cut:],
        "inner-lower-rank": with_unit_axes(full, axes[-1:])[1:],
        "inner": with_unit_axes(full, axes[cut:]),
        "outer": with_unit_axes(full, axes[:cut]),
        "alternate": with_unit_axes(full, odd),
    }[kind]


def can_broadcast(a: Shape, b: Shape) -> bool:
    """Return whether two shapes can be broadcast to each other."""
    return all(x == y or 1 in (x, y) for x, y in zip(reversed(a), reversed(b)))


def beyond_narrower_types(data_type: str) -> float:
    """Return an option value that this data type can hold, and no narrower one can."""
    if is_float(data_type):
        return 1.2345678e30 if TYPES[data_type].highest > 1e31 else 60000.0
    return int(TYPES[data_type].highest) // 4 * 3 | 1
