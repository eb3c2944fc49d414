"""Runs a formula with one of the two evaluators, the literal loop or the fast grid. Both give the same bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np

from . import loop
from .data_types import Array
from .definition import Output, Placement, RecurrenceOutput, Scan, Staged
from .fast.grid import Grid
from .fast.reading import TILE_READER
from .recurrence_overflow import run_without_overflow
from .tensor import LOCATION_READER, Reader, current_reader

EVALUATORS = ("grid", "loop")
_evaluator: ContextVar[str] = ContextVar("evaluator", default="grid")
_EXACT_GRID, _APPROXIMATE_GRID = Grid(approximate=False), Grid(approximate=True)


@contextmanager
def evaluator(name: Literal["grid", "loop"]) -> Iterator[None]:
    """Choose how operators and graphs are computed inside a `with` block, on the calling thread only.

    Args:
        name: "grid", the default, computes many output elements at once with NumPy. "loop" computes one element at a
            time and adds in exact fractions. It is far slower, and short enough to audit. Both give the same bytes.

    Raises:
        ValueError: If `name` is neither "grid" nor "loop".

    Example:
        >>> with baseline.evaluator("loop"):
        ...     baseline.reduce_sum([1e30, 1.0, -1e30]).tolist()
        1.0
    """
    if name not in EVALUATORS:
        raise ValueError(f'evaluator must be "grid" or "loop", not {name!r}')
    token = _evaluator.set(name)
    try:
        yield
    finally:
        _evaluator.reset(token)


def evaluate(output: Output) -> Array:
    """Return the reference's value of an operator's output, computed by the chosen evaluator."""
    if _evaluator.get() == "loop":
        return _run(loop, LOCATION_READER, output)
    return _run(_EXACT_GRID, TILE_READER, output)


def evaluate_approximately(output: Output) -> Array:
    """Return an output whose sums may be plain float64 ones. That suits an error bound, but never an expected value."""
    return _run(_APPROXIMATE_GRID, TILE_READER, output)


def _run(implementation: Any, reader: Reader, output: Output) -> Array:
    token = current_reader.set(reader)
    try:
        with np.errstate(all="ignore"):
            result: Array = _dispatch(implementation, output)
            return result
    finally:
        current_reader.reset(token)


def _dispatch(implementation: Any, output: Output) -> Any:
    """Call the function of `implementation`, the `loop` module or a `Grid`, that handles this form of output."""
    match output:
        case Placement():
            return implementation.run_placement(output)
        case Scan():
            return implementation.run_scan(output)
        case Staged():
            return implementation.run_staged(output)
        case RecurrenceOutput(recurrence=recurrence):
            recurrence.results = recurrence.results or run_without_overflow(implementation.run_recurrence, recurrence)
            return recurrence.results[output.index].reshape(output.shape)
    return implementation.run_definition(output)
