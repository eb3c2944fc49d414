"""Element-wise and data-moving operators. They need no special data, so their families draw the calls."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ....ops import OPERATORS
from ...families import FAMILIES
from ..net import Net
from .sized_call import AROUND_AN_AXIS, SizedCall

_OFTEN_BROADCAST = ("add", "mul", "prelu", "where")  # in models, so engines have kernels for each pattern
# The family's choices for each operator and variant.
_MOVES: dict[tuple[str, str], dict[str, Any]] = {
    ("transpose", "reversed"): {"permutation": None},
    ("transpose", "last two"): {"permutation": "last-two"},
    ("reshape", ""): {"newShape": "lower"},
    ("reverse", ""): {"axes": None},
    ("slice", ""): {},
    ("slice", "strided"): {"starts": "zero", "extent": "to-end", "strides": "uneven"},
    ("split", ""): {"axis": "middle"},
    ("tile", ""): {"repetitions": "middle"},
    ("expand", ""): {"broadcast": "lower-rank"},
    ("pad", "constant"): {"padding": "all", "value": "positive"},
    ("pad", "reflection"): {"padding": "all", "mode": "reflection"},
    ("triangular", ""): {"diagonal": None},
    ("concat", ""): {"axis": "middle"},
}


def _elementwise(operator: str, net: Net, **sizes: int) -> None:
    """Add a call in which a second operand, if there is one, has one value for each index of the middle axis."""
    broadcast = "both" if operator == "where" else "inner-lower-rank"
    net.draw(operator, shape=tuple(sizes.values()), broadcast=broadcast)


def _move(operator: str, choices: Mapping[str, Any], net: Net, outer: int, axis: int, inner: int) -> None:
    x = net.input(net.distinct((outer, axis, inner)))
    net.draw(operator, x, **choices, upper=inner > axis)  # `triangular` keeps the larger of its two triangles


def sized_calls() -> Iterator[SizedCall]:
    """Yield the calls of the element-wise and data-moving operators."""
    for name, operator in OPERATORS.items():
        if not FAMILIES[name].positional and not operator.traits.factors:
            sizes = AROUND_AN_AXIS if len(operator.operands) > 1 else {"rows": 2, "columns": 3}
            yield SizedCall(name, partial(_elementwise, name), sizes, is_flat=name not in _OFTEN_BROADCAST)
    for (name, variant), choices in _MOVES.items():
        sizes = dict.fromkeys(AROUND_AN_AXIS, 3) if name == "slice" else AROUND_AN_AXIS
        yield SizedCall(name, partial(_move, name, choices), sizes, variant, is_flat=name == "reshape")
