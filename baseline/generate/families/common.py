"""Choices and sets of value styles that families share. A style maps to the reason why it is advisory, if it is."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from ...accuracy.expected import SIGN_OF_ZERO, SUBNORMAL
from ...core.data_types import TYPES, Shape, is_float
from ..draw import Draw
from ..shapes import squeezed_to_one

FLAG = (None, False, True)
PRESENT = (False, True)

OPEN_VALUES = {"nans": "nan", "signed-zeros": SIGN_OF_ZERO, "subnormals": SUBNORMAL}
COPIES = {"wide": "", "infinities": "", **OPEN_VALUES, "nans": ""}
ORDERS = {**dict.fromkeys(["wide", "close", "negative", "positive", "limits", "infinities"], ""), **OPEN_VALUES}
INFINITE_ROWS = {"row-of-infinities": "", "row-of-minus-infinities": ""}
ORDERS_INTEGERS = {"wide": "", "high-bits": "", "close": "", "negative": "", "positive": ""}
WRAPS = {"wide": "", "negative": "", "overflowing": "integer-overflow"}

ONE_WAY = ("same", "scalar", "one", "vector", "lower-rank", "inner", "outer", "alternate", "inner-lower-rank")
BROADCASTS = (*ONE_WAY, "both", "both-lower-rank")
# For each of three axes: whether the first operand, the second or neither has size 1 there.
EVERY_BROADCAST: list[dict[str, Any]] = [
    {"rank": 3, "choices": {"broadcast": "".join(letters), "swap": False}} for letters in product("=ab", repeat=3)
]
# A scalar-like operand of higher rank, which changes the shape but no value.
ADDED_AXES = {"shape": (1, 1, 5), "choices": {"broadcast": "vector"}}


def broadcast_pair(draw: Draw, full: Sequence[int], kind: str) -> tuple[Shape, Shape]:
    """Two shapes that broadcast to `full`. The second is the smaller, where only one is."""
    full, axes = tuple(full), range(len(full))
    if kind not in BROADCASTS:
        first, second = ([axis for axis in axes if kind[axis] == letter] for letter in "ab")
        return squeezed_to_one(full, first), squeezed_to_one(full, second)
    cut = draw.random.randrange(1, len(full)) if len(full) > 1 else len(full)
    wide_axes, start = [axis for axis in axes if full[axis] > 1], draw.random.randrange(2)
    odd, even = wide_axes[start::2], wide_axes[1 - start :: 2]
    if kind.startswith("both"):
        return squeezed_to_one(full, odd), squeezed_to_one(full, even)[int(kind != "both") :]
    return full, {
        "same": full,
        "scalar": (),
        "one": (1,) * len(full),
        "vector": full[-1:],
        "lower-rank": full[cut:],
        "inner-lower-rank": squeezed_to_one(full, axes[-1:])[1:],
        "inner": squeezed_to_one(full, axes[cut:]),
        "outer": squeezed_to_one(full, axes[:cut]),
        "alternate": squeezed_to_one(full, odd),
    }[kind]


def can_broadcast(a: Shape, b: Shape) -> bool:
    return all(x == y or 1 in (x, y) for x, y in zip(reversed(a), reversed(b)))


def beyond_narrower_types(data_type: str) -> float:
    """A number for an option that only this type holds."""
    if is_float(data_type):
        return 1.2345678e30 if data_type == "float32" else 60000.0
    return int(TYPES[data_type].highest) // 4 * 3 | 1
