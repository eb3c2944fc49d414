"""The pieces of a standalone reproducer script that do not depend on the engine."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..accuracy.allowance import Expected
from ..core.data_types import Array
from ..fixtures.case import Case

_WIDTH = 116


def array_source(array: Array) -> str:
    """An expression that rebuilds the array exactly. The script must import `inf` and `nan` from numpy."""
    data_type, shape = array.dtype.name, list(array.shape)
    if array.size > 8:
        bits = array.view(f"u{array.itemsize}")
        if bits.min() == bits.max():
            return f'np.full({shape}, {_number_source(array.flat[0])}, "{data_type}")'
    if array.ndim == 0:
        return f'np.array({_number_source(array[()])}, "{data_type}")'
    numbers = ", ".join(map(_number_source, array.flat))
    if len(numbers) > _WIDTH - 40:
        numbers = "\n" + textwrap.fill(numbers, _WIDTH, initial_indent=" " * 8, subsequent_indent=" " * 8) + "\n    "
    return f'np.array([{numbers}], "{data_type}")' + (f".reshape({shape})" if array.ndim > 1 else "")


def _number_source(number: Any) -> str:
    short = str(number)
    # Python reads a float as a double first, and narrowing that can land on a neighbour.
    return short if number.dtype.kind != "f" or number.dtype.type(float(short)) == number else repr(float(number))


def listing(name: str, brackets: str, items: Iterable[str]) -> str:
    """An assignment of a list or a dict, one item a line."""
    lines = "".join(f"\n    {item}," for item in items)
    return f"{name} = {brackets[0]}{lines}\n{brackets[1]}" if lines else f"{name} = {brackets}"


def function_source(function: Callable[..., Any]) -> str:
    """A function that uses nothing of this project, set off by blank lines."""
    return f"\n{inspect.getsource(function)}"


def script(case: Case, imports: Sequence[str], body: Sequence[str]) -> str:
    """A whole script around `body`, which must leave the engine's outputs, by name, in `got`."""
    if case.expected is None:
        raise ValueError(f"case {case.name!r} is an invalid graph, which this engine is never given")
    tolerance = case.tolerance
    parts = [
        '"""Runs one case. Exits with 1 if the result differs from the expected one, and with 0 if not."""',
        "import sys\nfrom typing import Any",
        "\n".join(["import numpy as np", *imports, "from numpy import inf, nan"]),
        f"print({case.name!a})",
        *body,
        listing("expected", "{}", (f"{name!a}: {_expected_source(each)}" for name, each in case.expected.items())),
        f"tolerance = dict(metric={tolerance.metric!r}, allowed={tolerance.value!r}, "
        f"signed_zero={tolerance.signed_zero})",
        function_source(matches),
        "results = [matches(name, got[name], **wanted, **tolerance) for name, wanted in expected.items()]\n"
        "sys.exit(0 if all(results) else 1)\n",
    ]
    return "\n\n".join(parts)


def _expected_source(expected: Expected) -> str:
    members = [f"want={array_source(expected.values)}"]
    if expected.bounds is not None:
        members.append(f"bounds={array_source(expected.bounds)}")
    if expected.alternatives:
        members.append(f"alternatives={list(expected.alternatives)}")
    return f"dict({', '.join(members)})"


def matches(
    name: str,
    got: Any,
    want: Any,
    metric: str,
    allowed: float,
    signed_zero: bool,
    bounds: Any = 0,
    alternatives: Any = (),
) -> bool:
    """`bounds` is an absolute error allowed for each element; where it is infinite, any value is right."""
    print(f"{name!a} expected {want.dtype} {list(want.shape)}\n{want}\ngot {got.dtype} {list(got.shape)}\n{got}")
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    got, want, bounds = np.ravel(got), np.ravel(want), np.ravel(bounds)
    with np.errstate(all="ignore"):
        if want.dtype.kind == "f":
            error = abs(got.astype("float64") - want.astype("float64"))
            a, b = (abs(x).view(f"i{x.itemsize}") * np.where(np.signbit(x), -1, 1) for x in (got, want))
            right = (got == want) | ((abs(a - b) if metric == "ULP" else error) <= allowed) | (error <= bounds)
            right = np.where(np.isnan(got) | np.isnan(want), np.isnan(got) & np.isnan(want), right)
            if signed_zero:
                right &= (got != 0) | (want != 0) | (np.signbit(got) == np.signbit(want))
        else:
            error = np.maximum(got, want).astype("uint64") - np.minimum(got, want).astype("uint64")
            right = (error <= allowed) | (error <= bounds)
    right |= np.isinf(bounds)
    for index, value in alternatives:
        right[index] |= got[index] == value
    for index in np.flatnonzero(~right)[:10]:
        print(f"wrong at flat index {index}: expected {want[index]!s}, got {got[index]!s}")
    return bool(right.all())
