"""A verdict in the form that reports keep: the entry for one case in a JSON report."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any, NotRequired, TypedDict

import numpy as np

from ..accuracy.allowance import Expected, Tolerance
from ..accuracy.compare import wrong_elements
from ..core.data_types import Array, data_type_of
from ..core.json_numbers import encode_data
from ..fixtures.case import Case
from ..graph.model import CaseGraph
from ..graph.program import Node
from .error_map import error_map
from .traits import traits_of
from .trial import Trial
from .verdict import Signature, Status, Symptom, Verdict

_MAX_VALUES = 64  # shown of each tensor
_MAX_TENSORS = 16  # shown of the inputs, and of the outputs
_MAX_WRONG_ELEMENTS = 4096  # if there are more, only those that the verdict lists are shown


class Shrunk(TypedDict):
    """What a failing case was shrunk to. Each member is as in a `Result`."""

    operators: list[str]
    message: str
    detail: dict[str, Any]
    dataType: NotRequired[str]
    rank: NotRequired[int]
    traits: NotRequired[list[str]]


class Result(TypedDict):
    """The entry for one case in a JSON report."""

    name: str
    operators: list[str]
    status: str  # a Status
    message: str
    file: NotRequired[str]
    level: NotRequired[str]
    subject: NotRequired[str]  # of several operators, the one that the case was written to test
    dataType: NotRequired[str]
    rank: NotRequired[int]
    traits: NotRequired[list[str]]  # properties that a fault may depend on; see traits.py
    advisory: NotRequired[str]  # the point that the spec leaves open
    elements: NotRequired[int]  # the number of output elements that were compared
    judged: NotRequired[float]  # the share of those whose allowed error is small enough to reveal a fault
    worst: NotRequired[dict[str, float]]  # "error" and "allowed" in ULP, where their ratio is highest
    symptom: NotRequired[str]  # a Symptom
    wrongValues: NotRequired[bool]  # present if the symptom is wrong values
    cause: NotRequired[str]  # a short text that similar failures share
    headline: NotRequired[str]  # the first line of the error message, if the cause was made from one
    options: NotRequired[list[str]]  # the options of a failing case's subject, such as "inputLayout=nhwc"
    after: NotRequired[list[str]]  # present if it passes in a fresh worker: the earlier cases that make it fail
    rerun: NotRequired[str]
    detail: NotRequired[dict[str, Any]]  # the graph, and excerpts of the inputs and outputs
    ran: NotRequired[list[str]]  # if it has no detail, its inputs, nodes and outputs as lines of text
    shrunk: NotRequired[Shrunk]  # present if it is the example of its cause, and was shrunk
    known: NotRequired[str]  # the reason that an expectation file gives
    finding: NotRequired[bool]  # whether this case makes the exit status 1


def plain_result(name: str, operators: list[str], verdict: Verdict) -> Result:
    """Return the entry for a verdict, without anything that needs the case or the replies."""
    result = Result(name=name, operators=operators, status=verdict.status, message=verdict.message)
    if verdict.status is not Status.PASS:
        result.update({"symptom": verdict.symptom, "cause": verdict.cause})
    if verdict.headline:
        result["headline"] = verdict.headline
    if verdict.symptom is Symptom.WRONG_VALUES:
        result["wrongValues"] = True
    return result


def result_of(trial: Trial, subject: str = "") -> Result:
    """Return the full entry for a trial. `subject` is the operator that the case is filed under, if that is known."""
    case, verdict, operators = trial.case, trial.verdict, trial.case.graph.operator_names
    result = plain_result(case.name, operators, verdict)
    result["level"] = case.level
    if len(operators) > 1 and subject in operators:
        result["subject"] = subject
    if open_point := verdict.arithmetic or case.advisory:
        result["advisory"] = open_point
        if verdict.status is Status.DIFFERS:
            result["cause"] = f"{open_point}: {verdict.cause}"
    if case.expected is not None:
        result.update({"dataType": main_data_type(case.graph), "rank": highest_rank(case.graph)})
        result["traits"] = traits_of(case, verdict.run)
    sizes = [expected.values.size for run in case.runs() for expected in (run.expected or {}).values()]
    if elements := sum(sizes[: len(verdict.assessed)]):
        result.update({"elements": elements, "judged": sum(output.judged for output in verdict.assessed) / elements})
    if errors := [output.worst for output in verdict.assessed if output.worst and math.isfinite(output.worst.allowed)]:
        worst = max(errors, key=lambda worst: worst.error / (worst.allowed or 1e-30))
        result["worst"] = {"error": worst.error, "allowed": worst.allowed}
    if verdict.status is not Status.PASS:
        nodes = [node for node in case.graph.nodes if len(operators) == 1 or node.name == subject]
        result["options"] = [text[:100] for node in nodes[:1] for text in _describe_options(node)]
    if verdict.status not in (Status.PASS, Status.UNSUPPORTED):
        result["detail"] = detail_of(trial)
    else:
        result["ran"] = _outline(case)
    return result


def signature_of(result: Result) -> Signature:
    """Return the failure signature of a result."""
    return Signature.of(Status(result["status"]), Symptom(result.get("symptom", Symptom.NONE)), result.get("cause", ""))


def confirmation_key(result: Result) -> Signature:
    """Return the broad signature, adjusted to be equal for failures that one confirmation in a fresh worker covers.

    Wrong values are also told apart by operator, and declines are not told apart.
    """
    signature = signature_of(result).broad()
    if signature.symptom is Symptom.WRONG_VALUES:
        return signature._replace(detail=f"{result['operators'][0]}: {result['cause']}")
    return signature._replace(detail="") if signature.symptom is Symptom.DECLINED else signature


def _outline(case: Case) -> list[str]:
    """Return a line for each input, node and output of a case, without any values."""
    graph = case.graph
    inputs = [
        f"{name}: {tensor.data_type} {list(tensor.shape)}{', constant' if name in graph.constants else ''}"
        for name, tensor in islice(graph.sources.items(), _MAX_TENSORS)
    ]
    outputs = [
        f"{name}: {graph.tensors[name].data_type} {list(graph.tensors[name].shape)}"
        for name in islice(case.expected or (), _MAX_TENSORS)
        if name in graph.tensors
    ]
    return [*inputs, *_describe_nodes(graph), *outputs]


def _describe_nodes(graph: CaseGraph) -> list[str]:
    return [describe_node(node)[:1000] for node in graph.nodes[:50]]


def main_data_type(graph: CaseGraph) -> str:
    """Return the data type that a valid case is filed under: that of its first node's primary input."""
    return graph.tensors[graph.nodes[0].primary_input].data_type


def highest_rank(graph: CaseGraph) -> int:
    """Return the highest rank of any tensor in a valid graph."""
    return max(tensor.rank for tensor in graph.tensors.values())


def describe_node(node: Node) -> str:
    """Return a node as a line of pseudocode, such as "y = gather(x, indices, axis=1)"."""
    arguments = []
    for name, value in node.arguments.items():
        if name not in node.operator.operands:
            arguments.append(f"{name}={_literal(value)}")
        else:
            keyword = f"{name}=" if node.operator.parameters[name].is_option else ""
            arguments.append(keyword + str(value).replace("'", ""))
    return f"{', '.join(node.outputs)} = {node.name}({', '.join(arguments)})"


def _describe_options(node: Node) -> list[str]:
    """Return the name of each optional operand that a node has, and "name=value" for each other option."""
    return [
        name if name in node.operator.operands else f"{name}={_literal(value)}"
        for name, value in node.arguments.items()
        if name in node.operator.parameters and node.operator.parameters[name].is_option
    ]


def _literal(value: Any) -> str:
    return repr(list(value) if isinstance(value, tuple) else value)


def _describe_tensor(array: Array) -> str:
    return f"{data_type_of(array)} {list(array.shape)}"


def detail_of(trial: Trial) -> dict[str, Any]:
    """Return the graph of a failing run with excerpts of its inputs and outputs, as JSON of a limited size."""
    verdict = trial.verdict
    case = trial.case.runs()[verdict.run]
    inputs = [
        {
            "name": name,
            "type": _describe_tensor(array) + (", constant" if name in case.graph.constants else ""),
            "size": array.size,
            "values": encode_data(array.flat[:_MAX_VALUES]),
        }
        for name, array in list(case.graph.inputs.items())[:_MAX_TENSORS]
    ]
    shown = [(name, x) for name, x in (case.expected or {}).items() if name in verdict.wrong or not verdict.wrong]
    outputs = [
        _output_detail(name, expected, trial.reply.outputs.get(name), case.tolerance, verdict.wrong.get(name, ()))
        for name, expected in shown[:_MAX_TENSORS]
    ]
    return {"graph": _describe_nodes(case.graph), "inputs": inputs, "outputs": outputs}


def _output_detail(
    name: str, expected: Expected, got: Array | None, tolerance: Tolerance, wrong: Sequence[int]
) -> dict[str, Any]:
    """Return an output's values around its worst element, `wrong[0]`, and the wrong elements outside that window."""
    start = 0 if not wrong or wrong[0] < _MAX_VALUES else wrong[0] - _MAX_VALUES // 2
    window = slice(start, start + _MAX_VALUES)
    detail = {
        "name": name,
        "shape": list(expected.values.shape),
        "type": _describe_tensor(expected.values),
        "gotType": "" if got is None else _describe_tensor(got),
        "size": expected.values.size,
        "start": start,
        "expected": encode_data(expected.values.flat[window]),
        "got": [] if got is None else encode_data(got.flat[window]),
        "wrong": [],
    }
    if got is None or not wrong:
        return detail
    mask = wrong_elements(expected, got, tolerance)
    count = int(np.count_nonzero(mask))
    detail |= {"wrong": np.flatnonzero(mask.flat[window]).tolist(), "wrongCount": count}
    if mask.size <= _MAX_VALUES:
        return detail
    indices = np.flatnonzero(mask) if count <= _MAX_WRONG_ELEMENTS else np.sort(wrong)
    indices = indices[(indices < window.start) | (indices >= window.stop)]
    values = (encode_data(array.flat[indices]) for array in (expected.values, got))
    return detail | {"wrongElsewhere": list(zip(indices.tolist(), *values)), "places": error_map(mask)}
