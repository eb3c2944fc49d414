"""The two evaluators. They run the same formulas, and give the same bytes."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import numpy as np

from .data_types import Array, Shape, Values, narrow
from .definition import Composition, Definition, Output, Placement, Scan
from .fast.reading import write
from .location import Accuracy, Location, blocks, locate, locate_block, location_from_index
from .scan import scan_definition, scan_in_blocks
from .tensor import Tensor

EVALUATORS = ("grid", "loop")
_BLOCK = 1 << 17  # output elements
_evaluator: ContextVar[str] = ContextVar("evaluator", default="grid")


@contextmanager
def evaluator(name: Literal["grid", "loop"]) -> Iterator[None]:
    """Choose how formulas run inside a `with` block: "grid" (the default) or "loop", one location at a time."""
    if name not in EVALUATORS:
        raise ValueError(f'evaluator must be "grid" or "loop", not {name!r}')
    with _using(name):
        yield


@contextmanager
def _using(name: str) -> Iterator[None]:
    token = _evaluator.set(name)
    try:
        yield
    finally:
        _evaluator.reset(token)


def evaluate_roughly(output: Output) -> Array:
    """Plain float64 arithmetic on the grid: enough for an error bound, never for an expected value."""
    with _using("rough"):
        return evaluate(output)


def evaluate(output: Output) -> Array:
    literal = _evaluator.get() == "loop"
    with np.errstate(all="ignore"):
        if isinstance(output, Placement):
            return _place(output, literal)
        if isinstance(output, Scan):
            return _loop(scan_definition(output)) if literal else scan_in_blocks(output, _BLOCK)
        if isinstance(output, Composition):
            output = Definition(output.data_type, output.shape, output.steps())
        return _loop(output) if literal else _grid(output)


def stage(shape: Shape, element: Callable[[Location], Values]) -> Tensor:
    """A float64 intermediate of a `Composition`."""
    return Tensor.of(evaluate(Definition("float64", shape, element)))


def _loop(definition: Definition) -> Array:
    output = np.empty(definition.shape, definition.data_type)
    for at in _each_location(definition.shape, _exact_accuracy(definition)):
        output[tuple(at)] = narrow(definition.element(at), definition.data_type)
    return output


def _each_location(shape: Shape, accuracy: Accuracy) -> Iterator[Location]:
    for index in range(math.prod(shape)):
        yield locate(location_from_index(index, shape), (), accuracy)


def _exact_accuracy(definition: Definition) -> Accuracy:
    return Accuracy.NEAREST if definition.data_type == "float64" else Accuracy.ODD


def _grid(definition: Definition) -> Array:
    output = np.empty(definition.shape, definition.data_type)
    if output.size == 0:
        return output
    accuracy = Accuracy.NEAREST if definition.data_type == "float64" else Accuracy.BRACKET
    if _evaluator.get() == "rough":
        accuracy = Accuracy.ROUGH
    # A reduction gains nothing from large blocks, which would leave room for only a few of each element's terms.
    most = max(1, _BLOCK // min(definition.terms, 16)) if definition.is_reduction else _BLOCK
    for block in blocks(definition.shape, most):
        at = locate_block(block, accuracy)
        values = narrow(definition.element(at), definition.data_type)
        output[block] = _settle(definition, at, values) if values.ndim > output.ndim else values
    return output


def _settle(definition: Definition, at: Location, ends: Array) -> Array:
    """Where the two ends of a bracket round alike, so does the true value. Redo the others exactly."""
    bits = ends.view(f"u{ends.itemsize}")
    in_doubt = np.flatnonzero(bits[0] != bits[1])
    settled: Array = ends[0, ...]
    if in_doubt.size > settled.size // 4:
        return narrow(definition.element(locate(at, at.grid, Accuracy.ODD, at.block)), definition.data_type)
    if in_doubt.size:
        inside = np.unravel_index(in_doubt, at.grid)
        points = [run.ravel()[positions] for run, positions in zip(at, inside)]
        exact = definition.element(locate(points, in_doubt.shape, Accuracy.ODD))
        settled[inside] = narrow(exact, definition.data_type)
    return settled


def _place(placement: Placement, literal: bool) -> Array:
    output = np.empty(placement.shape, placement.data_type)
    for source, destination in placement.moves:
        if literal:
            for at in _each_location(source.shape, Accuracy.ODD):
                output[tuple(destination(at))] = source[at]
            continue
        for block in blocks(source.shape, _BLOCK):
            at = locate_block(block, Accuracy.ODD)
            write(output, tuple(destination(at)), source[at])
    return output
