"""Writing cases as the JavaScript of a WPT test file."""

import json
import re
from collections.abc import Collection
from typing import Any

from ...core.data_types import Array, data_type_of
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...graph.program import Node
from ..javascript import Code, call_arguments, elements, literal

_MAX_LISTED = 64  # a longer array of equal elements is written with fill()

_CONCAT = re.compile(r'\{"?name"?: "concat", "?arguments')
_TEST = re.compile(r'^  (\{"?name"?: ("(?:[^"\\]|\\.)*").*),$', re.MULTILINE)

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

# Older harnesses pass concat the names of its inputs in place of operands.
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


def file_text(title: str, tests: Collection[str]) -> str:
    """Return a whole WPT test file for `tests`, each of which comes from `case_text`."""
    has_concat = any(map(_CONCAT.search, tests))
    listed = "".join(f"  {test},\n" for test in tests)
    helper, build = (_BUILD_WITH_CONCAT, "buildBaselineGraph") if has_concat else ("", "buildAndExecuteGraph")
    return f"{_HEAD.format(title=title)}const baselineTests = [\n{listed}];\n{helper}{_TAIL.format(build=build)}"


def tests_in(text: str) -> dict[str, str]:
    """Return the source of each test in a file from `file_text`, by the test's name."""
    return {json.loads(name): test for test, name in _TEST.findall(text)}


def case_text(case: Case) -> str:
    """Return a case as one line of JavaScript: a WPT test object with its tolerance."""
    inputs = {name: _tensor(array) for name, array in case.graph.inputs.items()}
    for name in case.graph.constants:
        inputs[name]["constant"] = True
    graph = {
        "inputs": inputs,
        "operators": [_operator(case.graph, node) for node in case.graph.nodes],
        "expectedOutputs": {name: _tensor(expected.values) for name, expected in (case.expected or {}).items()},
    }
    tolerance = {"metricType": case.tolerance.metric, "value": case.tolerance.value}
    return literal({"name": case.name, "graph": graph, "tolerance": tolerance})


def _tensor(array: Array) -> dict[str, Any]:
    descriptor = {"dataType": data_type_of(array), "shape": array.shape}
    # A narrow float is written with all its digits, because the harness's conversion rounds ties away from zero.
    short = array.itemsize >= 4
    if array.size > _MAX_LISTED and array.tobytes() == array.flat[:1].tobytes() * array.size:
        # Given a single number, the harness would compare only the first thousand elements.
        (value,) = elements(array.flat[:1], short=short)
        return {"descriptor": descriptor, "data": Code(f"new Array({array.size}).fill({value})")}
    return {"descriptor": descriptor, "data": elements(array, short=short)}


def _operator(graph: CaseGraph, node: Node) -> dict[str, Any]:
    arguments = [{name: value} for name, value in call_arguments(graph, node, str).items()]
    outputs = node.outputs if node.operator.returns_list or not node.outputs else node.outputs[0]
    return {"name": node.name, "arguments": arguments, "outputs": outputs}
