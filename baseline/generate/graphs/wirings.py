"""The ways to connect the steps of a chain. Each differs from a plain row in one thing that a rewrite must check."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..expressions import Value, concat
from .steps import Step


class Wiring(NamedTuple):
    """A function that adds a chain's steps after its input, and the operators that it adds besides theirs."""

    build: Callable[[Value, Sequence[Step]], object]
    operators: tuple[str, ...] = ()
    steps_in_a_row: float = math.inf  # how many steps pass their result on; later ones all read the last of those


def in_a_row(x: Value, steps: Sequence[Step]) -> Value:
    """Add each step on the result of the one before it, and return the last result."""
    for step in steps:
        x = step(x)
    return x


def _middle_is_output(position: int, x: Value, steps: Sequence[Step]) -> None:
    """Add the steps in a row, and make the input of the step at `position` a graph output too."""
    middle = in_a_row(x, steps[:position])
    x.builder.sketch.exposed.append(middle.name)
    in_a_row(middle, steps[position:])


def _middle_read_again(position: int, x: Value, steps: Sequence[Step]) -> None:
    """Add the steps in a row, and a later node that also reads the input of the step at `position`."""
    middle = in_a_row(x, steps[:position])
    _read_after(in_a_row(middle, steps[position:]), middle)


def _input_read_again(x: Value, steps: Sequence[Step]) -> None:
    computed = x.call("neg")  # engines never overwrite a graph's input
    _read_after(in_a_row(computed, steps), computed)


def _read_after(last: Value, earlier: Value) -> None:
    """Read a value in a node that depends on `last`, so that no schedule can run that node first."""
    last.builder.sketch.exposed.append(last.name)
    earlier.call("sub", b=last.call("reduceMin"))


def _shared_weights(position: int, x: Value, steps: Sequence[Step]) -> None:
    """Add the chain twice, with the same weights in one step. Folding into those must not change the other chain."""
    builder, other = x.builder, x.builder.input(*x.shape)
    for i, step in enumerate(steps):
        known = len(builder.drawn)
        x = step(x)
        builder.reused = builder.drawn[known:] if i == position else []
        other = step(other)


def _weights_read_elsewhere(position: int, x: Value, steps: Sequence[Step], *, comes_first: bool = False) -> None:
    """Add the chain, and one of its steps alone with the same weights. Only the chain has something to fold."""
    builder, x = x.builder, in_a_row(x, steps[:position])
    known, results = len(builder.drawn), []
    for operand in (x, replace(builder.input(*x.shape), layout=x.layout)):
        builder.reused = builder.drawn[known:]
        results.append(steps[position](operand))
    continued, alone = results[::-1] if comes_first else results
    _read_after(in_a_row(continued, steps[position + 1 :]), alone)


def _fork(x: Value, steps: Sequence[Step]) -> None:
    _side_by_side(steps[0](x), steps[1:])


def _parallel_branches(x: Value, steps: Sequence[Step]) -> None:
    first, second = in_a_row(x, steps), in_a_row(x, steps)
    concat([first, second], first.axis("c")).call("neg")


def _side_by_side(x: Value, steps: Sequence[Step], *, shares_weights: bool = False) -> None:
    """Give all steps the same input. Optimizers merge such nodes, unless their results are graph outputs."""
    for step in steps:
        x.builder.reused = list(x.builder.drawn) if shares_weights else []
        step(x).call("neg")


def _twice(x: Value, steps: Sequence[Step]) -> None:
    """Compute the same result twice. An optimizer that merges the two must still write both outputs."""
    in_a_row(x, steps)
    x.builder.reused = list(x.builder.drawn)
    in_a_row(x, steps)


def _duplicated(x: Value, steps: Sequence[Step]) -> Iterator[tuple[Value, Value]]:
    """Add the steps, and a copy of their nodes on the same operands. Yield each output of the last with its copy."""
    sketch, copies = x.builder.sketch, dict[str, str]()
    start = len(sketch.nodes)
    in_a_row(x, steps)
    nodes = sketch.nodes[start:]
    sketch.copy_nodes(nodes, copies)
    return ((x.builder.value(name), x.builder.value(copies[name])) for name in nodes[-1].outputs)


def _twice_then_read(x: Value, steps: Sequence[Step]) -> None:
    for result, copy in _duplicated(x, steps):
        result.call("neg")
        copy.call("abs")


def _twice_then_joined(x: Value, steps: Sequence[Step]) -> None:
    """Give one node a result and its copy, so that after merging it reads one tensor twice."""
    for result, copy in _duplicated(x, steps):
        (result + copy).call("neg")


def _one_output_read(index: int, x: Value, steps: Sequence[Step]) -> None:
    """Use only one output of the last node. Removing the others must not change which one that is."""
    in_a_row(x, steps)
    others = list(x.builder.sketch.nodes[-1].outputs)
    x.builder.value(others.pop(index)).call("neg")
    x.builder.sketch.unused += others


def _of_constants(x: Value, steps: Sequence[Step]) -> Value:
    """Make every operand of the steps a constant, and add their result to an input."""
    sources = x.builder.sketch.sources
    earlier, y = sources.keys() - {x.name}, in_a_row(x, steps)
    sources.update(dict.fromkeys(sources.keys() - earlier, True))
    return y + x.builder.input(*y.shape)


def _combined(operator: str, first: Value, second: Value) -> Value:
    if operator == "concat":
        return concat([first, second], first.axis("c"))
    return first @ second.transpose() if operator == "matmul" else first.call(operator, b=second)


def _with_operand(kind: str, swapped: bool, x: Value, steps: Sequence[Step]) -> None:
    """Add a step, and then an operator of two operands, whose other operand is of this kind."""
    (step, binary), builder = steps, x.builder
    other = step(builder.input(*x.shape)) if kind in ("branch", "earlier") else x
    middle = step(x)
    if kind in ("constant", "input"):
        other = builder.weights(*middle.shape) if kind == "constant" else builder.input(*middle.shape)
    elif kind == "smaller-input":
        other = builder.input(*middle.along("c", middle.size("c"), 1))
    elif kind == "larger-input":
        other = builder.input(*((2, *middle.shape[1:]) if middle.shape[0] == 1 else (2, *middle.shape)))
    elif kind in ("same", "computed"):
        other = middle if kind == "same" else middle.call("sigmoid")
    y = _combined(binary.operator, *((other, middle) if swapped else (middle, other)))
    if kind == "earlier":
        _read_after(y, other)


# What the other operand is: a constant, a run-time input, the same tensor, a value computed from it, the result of a
# parallel branch, that of an earlier branch which is read again later, or the first step's own input.
OPERANDS = ("constant", "input", "same", "computed", "branch", "earlier", "residual")
BROADCAST_OPERANDS = ("smaller-input", "larger-input")  # one value for each channel, or several images
_READ_AFTER = ("reduceMin", "sub")
WIRINGS = {
    "": Wiring(in_a_row),
    "then-neg": Wiring(lambda x, steps: in_a_row(x, steps).call("neg"), ("neg",)),
    "middle-is-output": Wiring(partial(_middle_is_output, 1)),
    "middle-read-again": Wiring(partial(_middle_read_again, 1), _READ_AFTER),
    "last-input-is-output": Wiring(partial(_middle_is_output, -1)),
    "last-input-read-again": Wiring(partial(_middle_read_again, -1), _READ_AFTER),
    "input-read-again": Wiring(_input_read_again, ("neg", *_READ_AFTER)),
    "first-weights-shared": Wiring(partial(_shared_weights, 0)),
    "second-weights-shared": Wiring(partial(_shared_weights, 1)),
    "first-weights-read-again": Wiring(partial(_weights_read_elsewhere, 0), _READ_AFTER),
    "first-weights-read-before": Wiring(partial(_weights_read_elsewhere, 0, comes_first=True), _READ_AFTER),
    "second-weights-read-again": Wiring(partial(_weights_read_elsewhere, 1), _READ_AFTER),
    "twice": Wiring(_twice),
    "twice-then-read": Wiring(_twice_then_read, ("neg", "abs")),
    "twice-then-joined": Wiring(_twice_then_joined, ("add", "neg")),
    "only-first-output-read": Wiring(partial(_one_output_read, 0), ("neg",)),
    "only-last-output-read": Wiring(partial(_one_output_read, -1), ("neg",)),
    "of-constants": Wiring(_of_constants, ("add",)),
    "fork": Wiring(_fork, ("neg",), steps_in_a_row=1),
    "parallel-branches": Wiring(_parallel_branches, ("concat", "neg")),
    "side-by-side": Wiring(_side_by_side, ("neg",), steps_in_a_row=0),
    "side-by-side-with-shared-weights": Wiring(partial(_side_by_side, shares_weights=True), ("neg",), 0),
    **{
        f"{side}-operand={kind}": Wiring(partial(_with_operand, kind, side == "first"))
        for side in ("second", "first")
        for kind in (*OPERANDS, *BROADCAST_OPERANDS)
    },
}


def added_operators(wiring: str, last: Step) -> tuple[str, ...]:
    """Return the operators that a wiring adds to those of the steps, of which `last` is the last."""
    kind = wiring.partition("=")[2]
    if not kind:
        return WIRINGS[wiring].operators
    return (
        *(["transpose"] if last.operator == "matmul" else []),
        *{"computed": ("sigmoid",), "earlier": _READ_AFTER}.get(kind, ()),
    )
