"""The choice between the two evaluators. They run the same formulas, and give the same bytes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np

from . import loop
from .data_types import Array
from .definition import Output, Part, Placement, Scan, Staged
from .fast.grid import Grid
from .fast.substitutes import SUBSTITUTES
from .recurrence_overflow import run_without_overflow
from .substitution import NONE, Substitutes, substitutes

EVALUATORS = ("grid", "loop")
_evaluator: ContextVar[str] = ContextVar("evaluator", default="grid")
_EXACT_GRID, _ROUGH_GRID = Grid(rough=False), Grid(rough=True)


@contextmanager
def evaluator(name: Literal["grid", "loop"]) -> Iterator[None]:
    """Choose how this thread runs formulas in a `with` block: "grid" (the default) or "loop", location by location."""
    if name not in EVALUATORS:
        raise ValueError(f'evaluator must be "grid" or "loop", not {name!r}')
    token = _evaluator.set(name)
    try:
        yield
    finally:
        _evaluator.reset(token)


def evaluate(output: Output) -> Array:
    if _evaluator.get() == "loop":
        return _run(loop, NONE, output)
    return _run(_EXACT_GRID, SUBSTITUTES, output)


def evaluate_roughly(output: Output) -> Array:
    """Plain float64 arithmetic on the grid: enough for an error bound, never for an expected value."""
    return _run(_ROUGH_GRID, SUBSTITUTES, output)


def _run(engine: Any, quicker: Substitutes, output: Output) -> Array:
    token = substitutes.set(quicker)
    try:
        with np.errstate(all="ignore"):
            result: Array = _by_form(engine, output)
            return result
    finally:
        substitutes.reset(token)


def _by_form(engine: Any, output: Output) -> Any:
    match output:
        case Placement():
            return engine.place(output)
        case Scan():
            return engine.scan(output)
        case Staged():
            return engine.stage(output)
        case Part(whole=whole):
            whole.results = whole.results or run_without_overflow(engine.recur, whole)
            return whole.results[output.index].reshape(output.shape)
    return engine.define(output)
