"""Assertions that check a user's results against the reference, within the error bounds that a fixture would get."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .accuracy.allowance import Expected, Tolerance
from .accuracy.compare import compare
from .accuracy.expected import track
from .accuracy.tightness import count_judged
from .backends.protocol import Reply, ReplyKind
from .core.data_types import Array
from .core.rules import RuleError
from .core.tensor import Tensor
from .failures.describing import describe_failure
from .failures.trial import Trial
from .failures.verdict import Status
from .fixtures.making import tracked_case
from .graph.advice import with_advice
from .graph.arrays import as_array
from .graph.calls import read_call
from .graph.model import CaseGraph, Graph
from .graph.program import Node, evaluate_call
from .ops import Operator
from .ops.registry import find_operator
from .support.errors import WeakCheckWarning, brief

__tracebackhide__ = True  # pytest then ends a traceback at the user's own line


def assert_op(got: Any, operator: str, /, *args: Any, **options: Any) -> None:
    """Assert that `got` is a right result of one operator call.

    The allowed error is derived from the operator and its inputs, so there is no tolerance to choose. Arrays may be
    anything that NumPy can read, including PyTorch tensors that require gradients, and JAX arrays. Warns with
    `WeakCheckWarning` if the allowed error is too large to reveal a fault.

    Args:
        got: The result to check, or a list of them if the operator returns a list. It must have the right shape and
            data type. A `bool` array counts as uint8, and `argMax` and `argMin` may give int32 or int64.
        operator: The operator's name, such as "reduce_sum" or "reduceSum".
        args: The arguments, as for the direct call. A list of floats is float32, unless it must match an array.
        options: The options, as for the direct call.

    Raises:
        AssertionError: If `got` is wrong. The message shows the worst element and the inputs.
        TypeError: If the spec refuses the call, or an operand is float64, which has no error bounds.
        IndexError: If an index is out of range, unless `out_of_bounds="clamp"` is given.
        InputError: If there is no such operator.
    """
    if not isinstance(operator, str):
        raise TypeError(f"assert_op: the second argument must be an operator's name, not {type(operator).__name__}")
    found = find_operator(operator)
    arguments, out_of_bounds = read_call(found, args, options, default_float="float32")
    try:
        count = len(found.define(arguments))
    except RuleError as error:
        raise with_advice(error, found, arguments) from None
    if found.takes_indices and out_of_bounds == "raise":  # `track` would clamp a bad index
        evaluate_call(found, arguments, out_of_bounds)
    if found.returns_list and not (isinstance(got, list | tuple) and len(got) == count):
        given = len(got) if isinstance(got, list | tuple) else f"one {type(got).__name__}"
        raise AssertionError(f"{found.name}: expected a list of {count} outputs, got {given}")
    outputs = {f"y{i}": output for i, output in enumerate(got)} if found.returns_list else {"y": got}
    if "outputDataType" in found.parameters and _read_output("y", got, "int32").dtype == np.int64:
        arguments.setdefault("outputDataType", "int64")  # as NumPy and PyTorch give
    _assert_outputs(outputs, _graph_of_call(found, arguments, tuple(outputs)))


def assert_graph(got: Mapping[str, Any], graph: Graph, inputs: Mapping[str, ArrayLike] | None = None) -> None:
    """Assert that `got` holds right results of a graph.

    It takes arrays and warns as `assert_op` does. Out-of-range indices are clamped, as in a fixture.

    Args:
        got: The result to check for each output of the graph, by name.
        graph: A graph from `GraphBuilder.build` or `load_onnx`.
        inputs: The data of each input, as for `Graph.compute`.

    Raises:
        AssertionError: If an output is wrong, missing or unknown.
        TypeError: If an argument has the wrong type, or the inputs do not fit the graph.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"assert_graph: the graph must come from build() or load_onnx(), not be {brief(graph)}")
    if not isinstance(got, Mapping):
        raise TypeError(f"assert_graph: got must be a dictionary of arrays by name, not {type(got).__name__}")
    names = {graph.aliases.get(name, name): name for name in graph.outputs}
    if got.keys() != names.keys():
        raise AssertionError(f"expected the outputs {list(names)}, got {list(got)}")
    _assert_outputs({names[name]: got[name] for name in got}, graph.bind(inputs, caller="assert_graph"))


def _graph_of_call(operator: Operator, arguments: Mapping[str, Any], outputs: tuple[str, ...]) -> CaseGraph:
    """Return the graph of one call, in which each operand is an input that is named after its parameter."""
    inputs: dict[str, Array] = {}

    def add_input(name: str, tensor: Tensor) -> str:
        if tensor.data_type == "float64":
            raise TypeError(
                f"assert_op: {name} is float64, which WebNN lacks and has no error bounds; "
                "convert it to float32 before you run your kernel"
            )
        inputs[name] = tensor.data
        return name

    given: dict[str, Any] = {}
    for name, value in arguments.items():
        if name not in operator.operands:
            given[name] = operator.parameters[name].convert(value)
        elif isinstance(value, Tensor):
            given[name] = add_input(name, value)
        else:
            given[name] = [add_input(f"{name}{i}", tensor) for i, tensor in enumerate(value)]
    return CaseGraph(inputs, frozenset(), [Node(operator.name, given, outputs)], outputs)


def _read_output(name: str, value: Any, data_type: str) -> Array:
    """Return one of the user's results as an array. A Python list or number takes `data_type`."""
    try:
        return as_array(f"the result {name}", value, [data_type])
    except RuleError as error:
        raise TypeError(error.message) from None


def _assert_outputs(got: Mapping[str, Any], graph: CaseGraph) -> None:
    """Raise AssertionError if an output is wrong, and warn of each one that is too loosely checked."""
    outputs = {name: _read_output(name, got[name], graph.tensors[name].data_type) for name in got}
    case = tracked_case("assertion", graph, track(graph))
    trial = Trial.of(case, [Reply(ReplyKind.OUTPUTS, outputs=outputs)])
    if trial.verdict.status is not Status.PASS:
        raise AssertionError(f"the result of {', '.join(graph.operator_names)} is wrong\n{describe_failure(trial)}")
    for name, expected in (case.expected or {}).items():
        if weakness := _weakness(expected, case.tolerance):
            message = (
                f"{name} was hardly checked: {weakness}. The usual causes are a long sum (above all in 16 bits), NaN "
                "and overflow. Try inputs that are smaller, mostly zeros, or within the operator's domain."
            )
            warnings.warn(message, WeakCheckWarning, stacklevel=3)


def _weakness(expected: Expected, tolerance: Tolerance) -> str:
    """Return why passing would say little about an output, or "" if it is checked tightly enough."""
    values = expected.values
    loose = values.size - count_judged(expected, tolerance)
    if 2 * loose > values.size:
        return f"a correct kernel may be more than 10% off in {loose} of its {values.size} elements"
    if loose and values.any() and not compare("", expected, np.zeros_like(values), tolerance):
        return "the allowed error is so large that all zeros would pass"
    return ""
