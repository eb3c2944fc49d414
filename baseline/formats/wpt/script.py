"""Cases as the text of a WPT test file."""

import json
from collections.abc import Sequence
from typing import Any

from ...core.data_types import Array, cast_number, data_type_of
from ...fixtures.case import Case
from ...fixtures.tensors import encode_tensor
from ...graph.model import CaseGraph
from ...graph.program import Node

_SAFE_INTEGER = 2**53 - 1

_HEAD = """\
// META: title=test WebNN API {title} against an exact reference
// META: global=window
// META: variant=?cpu
// META: variant=?gpu
// META: variant=?npu
// META: script=../resources/utils.js
// META: timeout=long

'use strict';

// Written by `baseline export-wpt`.
"""

# Older harnesses hand concat the names of its inputs in place of operands.
_BUILD_WITH_CONCAT = """
const buildBaselineGraph = (context, builder, graph) => {
  const concat = builder.concat.bind(builder);
  const operand = (input) => typeof input === 'string' ?
      createOperand(context, builder, input, graph.inputs[input]) : input;
  builder.concat = (inputs, ...rest) => concat([inputs].flat().map(operand), ...rest);
  return buildAndExecuteGraph(context, builder, graph);
};
"""

_TAIL = r"""
const getBaselineTolerance = (graph) => baselineTests.find((test) => test.graph === graph).tolerance;

// Newer harnesses take all the tests at once, as their first parameter.
if (/^[^(]*\(\s*tests\b/.test(webnn_conformance_test)) {{
  webnn_conformance_test(baselineTests, {build}, getBaselineTolerance);
}} else if (navigator.ml) {{
  baselineTests.forEach((test) => webnn_conformance_test({build}, getBaselineTolerance, test));
}} else {{
  test(() => assert_implements(navigator.ml, 'missing navigator.ml'));
}}
"""


class _Code(str):
    """JavaScript, as opposed to a string for it to hold."""


def file_text(title: str, tests: Sequence[str], has_concat: bool) -> str:
    """`tests` come from `case_text`."""
    listed = "".join(f"  {test},\n" for test in tests)
    helper, build = (_BUILD_WITH_CONCAT, "buildBaselineGraph") if has_concat else ("", "buildAndExecuteGraph")
    return f"{_HEAD.format(title=title)}const baselineTests = [\n{listed}];\n{helper}{_TAIL.format(build=build)}"


def case_text(case: Case) -> str:
    inputs = {name: _tensor(array) for name, array in case.graph.inputs.items()}
    for name in case.graph.constants:
        inputs[name]["constant"] = True
    graph = {
        "inputs": inputs,
        "operators": [_operator(case.graph, node) for node in case.graph.nodes],
        "expectedOutputs": {name: _tensor(expected.values) for name, expected in (case.expected or {}).items()},
    }
    tolerance = {"metricType": case.tolerance.metric, "value": case.tolerance.value}
    return _literal({"name": case.name, "graph": graph, "tolerance": tolerance})


def _tensor(array: Array) -> dict[str, Any]:
    # A float16 is written in full, as the harness's conversion rounds ties away from zero.
    tensor = encode_tensor(array, short=data_type_of(array) != "float16")
    data, suffix = tensor["data"], "n" if array.itemsize == 8 else ""
    if isinstance(data, list):
        return tensor | {"data": _Code(f"[{', '.join(f'{item}{suffix}' for item in data)}]")}
    # Given a single number, the harness would compare only the first thousand elements.
    return tensor | {"data": _Code(f"new Array({array.size}).fill({data}{suffix})")}


def _operator(graph: CaseGraph, node: Node) -> dict[str, Any]:
    operator, values = node.operator, dict(node.arguments)
    for name, value in values.items():
        if type(value) is int and abs(value) > _SAFE_INTEGER:
            # Browsers refuse a BigInt for any type but int64 and uint64.
            is_number = operator.parameters[name].type == "MLNumber"
            takes_bigint = is_number and graph.tensors[node["input"]].data_type in ("int64", "uint64")
            values[name] = _Code(f"{value}n") if takes_bigint else float(cast_number(value, "float64"))
    arguments = [{parameter.name: values.pop(parameter.name)} for parameter in operator.positional]
    if values:
        arguments.append({"options": values})
    outputs = node.outputs if operator.returns_list or not node.outputs else node.outputs[0]
    return {"name": node.name, "arguments": arguments, "outputs": outputs}


def _literal(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    # json spells NaN and Infinity as JavaScript does. Text must stay text if the file is inlined in a page.
    return json.dumps(value).replace("<", "\\u003c")
