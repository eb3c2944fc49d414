"""What a run records of each case. It is also the entry in a JSON report."""

import math
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.compare import wrong_elements
from ..backends.protocol import Reply
from ..core.data_types import Array
from ..core.spelling import encode_data
from ..fixtures.case import Case
from ..graph.model import CaseGraph
from ..graph.program import Node
from .error_map import places_of
from .verdict import Status, Verdict

_SHOWN_VALUES = 64
_SHOWN_OPERANDS = 16
_WRONG_LISTED_IN_FULL = 4096  # beyond it, only those that the verdict lists


class Result(TypedDict):
    name: str
    operators: list[str]
    status: str  # a Status
    message: str
    file: NotRequired[str]
    level: NotRequired[str]
    dataType: NotRequired[str]
    rank: NotRequired[int]
    advisory: NotRequired[str]  # what the spec leaves open
    elements: NotRequired[int]  # of outputs that came back to be compared
    judged: NotRequired[float]  # the share of those whose allowance is small enough to mean something
    worst: NotRequired[dict[str, float]]  # the "error" that is nearest to what is "allowed", or furthest beyond, in ULP
    wrongValues: NotRequired[bool]  # rather than an error, or the wrong type or shape
    after: NotRequired[list[str]]  # if it does not fail in a fresh worker, the earlier cases that were found to matter
    cause: NotRequired[str]
    rerun: NotRequired[str]
    detail: NotRequired[dict[str, Any]]
    known: NotRequired[str]  # the reason that an expectation file gives
    finding: NotRequired[bool]  # whether this case makes the exit status 1


def result_of(case: Case, verdict: Verdict, replies: Sequence[Reply]) -> Result:
    result = Result(name=case.name, operators=case.graph.operator_names, status=verdict.status, message=verdict.message)
    result["level"] = case.level
    if case.advisory:
        result["advisory"] = case.advisory
    if case.expected is not None:
        result.update({"dataType": main_data_type(case.graph), "rank": highest_rank(case.graph)})
    runs = case.runs()
    sizes = [expected.values.size for run in runs for expected in (run.expected or {}).values()]
    if elements := sum(sizes[: len(verdict.assessed)]):
        result.update({"elements": elements, "judged": sum(output.judged for output in verdict.assessed) / elements})
    if errors := [output.worst for output in verdict.assessed if output.worst and math.isfinite(output.worst.allowed)]:
        worst = max(errors, key=lambda worst: worst.error / (worst.allowed or 1e-30))
        result["worst"] = {"error": worst.error, "allowed": worst.allowed}
    if any(verdict.wrong.values()):
        result["wrongValues"] = True
    if verdict.status is not Status.PASS:
        open_point = f"{case.advisory}: " if verdict.status is Status.DIFFERS and case.advisory else ""
        result["cause"] = open_point + verdict.cause
    if verdict.status not in (Status.PASS, Status.UNSUPPORTED):
        result["detail"] = detail_of(runs[verdict.run], replies[verdict.run], verdict)
    return result


def main_data_type(graph: CaseGraph) -> str:
    """The data type that a valid case is filed under: that of its first operator's data."""
    return graph.tensors[graph.nodes[0].primary_input].data_type


def highest_rank(graph: CaseGraph) -> int:
    return max(tensor.rank for tensor in graph.tensors.values())


def describe_node(node: Node) -> str:
    arguments = [
        str(value).replace("'", "") if name in node.operator.operands else f"{name}={_plain(value)}"
        for name, value in node.arguments.items()
    ]
    for i, name in enumerate(node.arguments):
        if name in node.operator.operands and node.operator.parameters[name].is_option:
            arguments[i] = f"{name}={arguments[i]}"
    return f"{', '.join(node.outputs)} = {node.name}({', '.join(arguments)})"


def _plain(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)


def describe_tensor(array: Array) -> str:
    return f"{array.dtype} {list(array.shape)}"


def detail_of(case: Case, reply: Reply, verdict: Verdict) -> dict[str, Any]:
    """Enough of a failing case to understand it, in bounded space."""
    inputs = [
        {
            "name": name,
            "type": describe_tensor(array) + (", constant" if name in case.graph.constants else ""),
            "size": array.size,
            "values": encode_data(array.flat[:_SHOWN_VALUES]),
        }
        for name, array in list(case.graph.inputs.items())[:_SHOWN_OPERANDS]
    ]
    outputs: list[dict[str, Any]] = []
    for name, expected in (case.expected or {}).items():
        if (verdict.wrong and name not in verdict.wrong) or len(outputs) == _SHOWN_OPERANDS:
            continue
        wrong = verdict.wrong.get(name, ())
        start = 0 if not wrong or wrong[0] < _SHOWN_VALUES else wrong[0] - _SHOWN_VALUES // 2
        window = slice(start, start + _SHOWN_VALUES)
        got = reply.outputs.get(name)
        outputs.append(
            {
                "name": name,
                "shape": list(expected.values.shape),
                "type": describe_tensor(expected.values),
                "gotType": "" if got is None else describe_tensor(got),
                "size": expected.values.size,
                "start": start,
                "expected": encode_data(expected.values.flat[window]),
                "got": encode_data(np.empty(0) if got is None else got.flat[window]),
                "wrong": [],
            }
            | (_wrong_values(expected, got, case.tolerance, wrong, window) if wrong and got is not None else {})
        )
    graph = [describe_node(node)[:1000] for node in case.graph.nodes[:50]]
    return {"graph": graph, "inputs": inputs, "outputs": outputs}


def _wrong_values(
    expected: Expected, got: Array, tolerance: Tolerance, listed: Sequence[int], window: slice
) -> dict[str, Any]:
    mask = wrong_elements(expected, got, tolerance)
    count = int(np.count_nonzero(mask))
    indices = np.flatnonzero(mask) if count <= _WRONG_LISTED_IN_FULL else np.sort(listed)
    indices = indices[(indices < window.start) | (indices >= window.stop)]
    values = (encode_data(array.flat[indices]) for array in (expected.values, got))
    shown = {"wrong": np.flatnonzero(mask.flat[window]).tolist(), "wrongCount": count}
    if mask.size <= _SHOWN_VALUES:
        return shown
    return shown | {"wrongElsewhere": list(zip(indices.tolist(), *values)), "places": places_of(mask)}
