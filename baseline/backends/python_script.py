"""The engine-independent parts of a reproducer script in Python: its data, its runs and its comparison."""

import contextlib
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..accuracy.allowance import Expected
from ..core.data_types import TYPES, Array, is_float_array
from ..fixtures.case import Case
from ..graph.model import CaseGraph
from ..support.errors import Unsupported
from .interface import Reproducer

_WIDTH = 116  # columns of the generated source


def array_source(array: Array) -> str:
    """Return a Python expression that rebuilds the array exactly. It needs `np`, and NumPy's `inf` and `nan`."""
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
    # Python parses a literal as float64, and rounding that again can give a neighbouring value.
    return short if not is_float_array(number) or number.dtype.type(float(short)) == number else repr(float(number))


def assignment_source(name: str, brackets: str, items: Iterable[str]) -> str:
    """Return source that assigns a list or a dict to `name`, one item a line. `brackets` is "[]" or "{}"."""
    lines = "".join(f"\n    {item}," for item in items)
    return f"{name} = {brackets[0]}{lines}\n{brackets[1]}" if lines else f"{name} = {brackets}"


def function_source(*functions: Callable[..., Any]) -> str:
    """Return the source of functions to copy into a script. They must use nothing from this package."""
    return "\n".join(f"\n{inspect.getsource(function)}" for function in functions)


def script(cases: Sequence[Case], preamble: Sequence[str], build: Callable[[CaseGraph], Sequence[str]]) -> Reproducer:
    """Return a script that runs the cases in order, and exits with status 1 if the last one's outputs are wrong.

    `preamble` holds the engine's imports and helper functions. `build` returns, for a graph, the statements that define
    `run`, a function from inputs to outputs, both by name.
    """
    *earlier, last = cases
    parts = [
        '"""Exits with 1 if the result differs from the expected one, and with 0 if not."""',
        "import sys\nfrom typing import Any\n\nimport numpy as np\nfrom numpy import inf, nan",
        *preamble,
        function_source(matches),
    ]
    for case in earlier:
        with contextlib.suppress(Unsupported):  # a case that cannot be translated never reached the engine
            steps = [*build(case.graph), *(f"{_feeds_source(run.graph)}\nrun(feeds)" for run in case.runs())]
            body = textwrap.indent("\n".join(steps), "    ")
            parts.append(f"print('first:', {case.name!a})\ntry:\n{body}\nexcept Exception as error:\n    print(error)")
    parts += [f"print({last.name!a}, flush=True)", *build(last.graph), "results = []"]
    for run in last.runs():
        tolerance, expected = run.tolerance, run.expected or {}
        parts += [
            _feeds_source(run.graph),
            assignment_source(
                "expected", "{}", (f"{name!a}: {_expected_source(each)}" for name, each in expected.items())
            ),
            f"tolerance = dict(metric={str(tolerance.metric)!r}, allowed={tolerance.value!r}, "
            f"signed_zero={tolerance.signed_zero})\n"
            "got = run(feeds)\n"
            "results += [matches(name, got[name], **wanted, **tolerance) for name, wanted in expected.items()]",
        ]
    text = "\n\n".join([*parts, "sys.exit(0 if all(results) else 1)\n"])
    used = {tensor.data_type for case in cases for tensor in case.graph.sources.values()}
    if any(case.graph.extension_floats for case in cases) or any(TYPES[name].is_packed for name in used):
        text = text.replace("import numpy", "import ml_dtypes  # gives NumPy the types that it lacks\nimport numpy", 1)
    return Reproducer(".py", text)


def arrays_source(variable: str, arrays: Mapping[str, Array]) -> str:
    """Return source that assigns a dictionary of the arrays to `variable`."""
    return assignment_source(variable, "{}", (f"{name!a}: {array_source(array)}" for name, array in arrays.items()))


def _feeds_source(graph: CaseGraph) -> str:
    return arrays_source("feeds", {name: graph.inputs[name] for name in graph.needed_inputs})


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
    """Print an output beside its expected value, and return whether every element is within the tolerance.

    An element is right if its error in `metric` is at most `allowed`, or its absolute error is at most its entry in
    `bounds`. An infinite bound accepts any value. `alternatives` lists further right answers as (flat index, value).
    """
    print(f"{name!a} expected {want.dtype} {list(want.shape)}\n{want}\ngot {got.dtype} {list(got.shape)}\n{got}")
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    got, want, bounds = np.ravel(got), np.ravel(want), np.ravel(bounds)
    with np.errstate(all="ignore"):
        if "float" in want.dtype.name:
            beyond = 2.0**16 if want.dtype == "float16" else 2.0**128  # an infinity is one step past the largest number
            error = abs(got.astype("float64").clip(-beyond, beyond) - want.astype("float64").clip(-beyond, beyond))
            a, b = (abs(x).view(f"i{x.itemsize}") * np.where(np.signbit(x), -1, 1) for x in (got, want))
            distance = abs(a - b) if metric == "ULP" else error
            may_overflow = (error < bounds) | (np.isfinite(want) & (distance < allowed))
            is_close = (error <= bounds) | (distance <= allowed)
            right = (got == want) | np.where(np.isinf(got) | np.isinf(want), may_overflow, is_close)
            right = np.where(np.isnan(got) | np.isnan(want), np.isnan(got) & np.isnan(want), right)
            if signed_zero:
                right &= (got != 0) | (want != 0) | (np.signbit(got) == np.signbit(want))
        else:
            if want.dtype.kind not in "iu":  # 4 bits
                got, want = got.astype("int8"), want.astype("int8")
            error = np.maximum(got, want).astype("uint64") - np.minimum(got, want).astype("uint64")
            right = (error <= allowed) | (error <= bounds)
    right |= np.isinf(bounds)
    for index, value in alternatives:
        right[index] |= got[index] == value
    for index in np.flatnonzero(~right)[:10]:
        print(f"wrong at flat index {index}: expected {want[index]!s}, got {got[index]!s}")
    return bool(right.all())
