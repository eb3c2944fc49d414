"""The reasons for which WPT's test format, or its harness, cannot express a case."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...accuracy.allowance import Expected, Tolerance
from ...core.data_types import type_of
from ...fixtures.case import Case, Level
from ...graph.disputes import disputed_point
from ...graph.model import CaseGraph
from ...graph.program import Node

# The harness keeps operands in plain objects, which inherit properties of these names.
_INHERITED_NAMES = frozenset(
    {"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf"}
    | {"__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__"}
)


def reason_to_skip(case: Case) -> str | None:
    """Return the first reason why a case cannot be exported to WPT, or None if it can."""
    return next(_limitations(case), None)


def _limitations(case: Case) -> Iterator[str]:
    if case.expected is None:
        yield "the graph is invalid, and a conformance test must have outputs"
        return
    if any(node.operator.is_extension for node in case.graph.nodes):
        yield "it uses an extension, which is not part of WebNN"
    if case.level == Level.ADVISORY or disputed_point(case.graph):
        yield "it is advisory, and WPT would require it"
    if case.later_runs:
        yield "it runs its graph more than once, which the harness does not"
    if case.tolerance.signed_zero:
        yield "it checks the sign of zero, which WPT ignores"
    for expected in case.expected.values():
        yield from _output_limitations(expected, case.tolerance)
    arrays = [*case.graph.inputs.values(), *(expected.values for expected in case.expected.values())]
    if any(array.dtype == np.float16 and np.isnan(array).any() for array in arrays):
        yield "it holds a float16 NaN, which the harness turns into infinity"
    yield from _graph_limitations(case.graph)


def _output_limitations(expected: Expected, tolerance: Tolerance) -> Iterator[str]:
    values = expected.values
    if expected.bounds is not None and np.isinf(expected.bounds).any():
        yield "it leaves elements unspecified"
    if expected.bounds is not None and expected.bounds.any():
        yield "its error bounds differ too much for WPT's one tolerance"
    if expected.alternatives:
        yield "it accepts more than one value for an element"
    if tolerance.metric == "ATOL" and (type_of(values).is_bigint or not np.isfinite(values).all()):
        yield "the harness cannot apply ATOL to a NaN, an infinity or a 64-bit integer"
    if tolerance.metric == "ULP" and values.dtype == np.float16:
        steps_from_zero = np.abs(values).view(np.uint16)
        if ((steps_from_zero > 0) & (steps_from_zero < tolerance.value)).any():
            yield "its float16 tolerance reaches across zero, where the harness miscounts ULP"


def _graph_limitations(graph: CaseGraph) -> Iterator[str]:
    uses = Counter(name for node in graph.nodes for _, name in node.operands())
    for name in graph.inputs:
        if name not in graph.constants and uses[name] > 1:
            yield "it uses an input twice, and the harness would declare it twice"
        if name not in graph.constants and name not in graph.needed_sources:
            yield "no output depends on one of its inputs, which the harness would feed all the same"
    taken = set(_INHERITED_NAMES)
    for node in graph.nodes:
        if not graph.inputs.keys() >= set(_listed_operands(node)):
            yield "it concatenates a computed operand, which the harness cannot look up"
        for key, value in node.arguments.items():
            parameter = node.operator.parameters[key]
            if not parameter.is_operand and (not parameter.is_option or isinstance(value, str)):
                taken.add(_as_property_key(value))
    if not taken.isdisjoint(graph.tensors):
        yield "the harness would confuse an operand's name with an argument or a built-in property"


def _listed_operands(node: Node) -> list[str]:
    """Return the operands that a node takes in a list, as concat does."""
    return [name for parameter, name in node.operands() if not isinstance(node[parameter], str)]


def _as_property_key(value: Any) -> str:
    """Return the string that JavaScript makes of a value when it is used as a property name."""
    return ",".join(map(_as_property_key, value)) if isinstance(value, list | tuple) else str(value)
