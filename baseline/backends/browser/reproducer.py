"""Writing a standalone HTML page that shows a failure, for a browser's bug tracker."""

import html
from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any

from ...accuracy.allowance import Expected
from ...core.data_types import Array, type_of
from ...fixtures.binary import to_stored
from ...fixtures.case import Case
from ...formats.javascript import Code, call_arguments, elements, literal
from .launch import webnn_flags


def page_source(cases: Sequence[Case], device: str, flags: str) -> str:
    """Return a page that runs the cases in order, and shows whether the last one gives its expected result."""
    *earlier, last = cases
    options = {"deviceType": device, "accelerated": device != "cpu"}
    names = [Code(f"earlier{i}") for i in range(len(earlier))]
    functions = "\n".join(map(_function, [*names, "compute"], cases))
    runs = None if last.expected is None else [_expectations(run) for run in last.runs()]
    return f"""<!doctype html>
<meta charset="utf-8">
<title>{html.escape(last.name)}</title>
<h1>{html.escape(last.name)}</h1>
<p>Open this file in a browser started with <code>{html.escape(" ".join(webnn_flags(flags)))}</code>.</p>
<h2 id="verdict"></h2>
<pre id="details"></pre>
<script type="module">
const contextOptions = {literal(options)};

{functions}
const earlier = {literal(names)}; // these must run first, in the same context
const expectedRuns = {literal(runs)};{" // the graph is invalid" if runs is None else ""}

{files(__package__).joinpath("verdict.js").read_text("utf-8")}</script>
"""


def _function(name: str, case: Case) -> str:
    body = "".join(f"  {statement}\n" for statement in _statements(case))
    return f"async function {name}(context) {{\n{body}}}\n"


def _statements(case: Case) -> Iterator[str]:
    """Yield the JavaScript statements that build a case's graph and, if it is valid, run it."""
    graph = case.graph
    yield "const builder = new MLGraphBuilder(context);"
    # An operand's name may be any text, so it cannot serve as a variable's name.
    variables = {name: Code(f"x{i}") for i, name in enumerate(graph.inputs)}
    results = [name for node in graph.nodes for name in node.outputs]
    variables |= {name: Code(f"y{i}") for i, name in enumerate(results)}
    for name, array in graph.inputs.items():
        if name in graph.constants:
            yield f"const {variables[name]} = builder.constant({literal(_descriptor(array))}, {_typed_array(array)});"
        else:
            yield f"const {variables[name]} = builder.input({literal(name)}, {literal(_descriptor(array))});"
    for node in graph.nodes:
        named = [variables[name] for name in node.outputs]
        target = literal(named) if node.operator.returns_list else named[0] if named else ""
        arguments = call_arguments(graph, node, variables.__getitem__).values()
        call = f"builder.{node.name}({', '.join(map(literal, arguments))});"
        yield f"const {target} = {call}" if target else call
    yield f"const graph = await builder.build({literal({name: variables[name] for name in graph.outputs})});"
    if case.expected is None:
        return

    inputs = {name: Code(f"{variables[name]}Tensor") for name in graph.needed_inputs}
    outputs = {name: Code(f"{variables[name]}Tensor") for name in graph.outputs}
    for usage, tensors in (("writable", inputs), ("readable", outputs)):
        for name, tensor in tensors.items():
            descriptor = f"{{dataType: {variables[name]}.dataType, shape: {variables[name]}.shape, {usage}: true}}"
            yield f"const {tensor} = await context.createTensor({descriptor});"
    yield "const read = async (tensor) => ({tensor, buffer: await context.readTensor(tensor)});"
    yield "const runs = [];"
    for run in case.runs():
        for name, tensor in inputs.items():
            yield f"context.writeTensor({tensor}, {_typed_array(run.graph.inputs[name])});"
        yield f"context.dispatch(graph, {literal(inputs)}, {literal(outputs)});"
        yield f"runs.push({literal({name: Code(f'await read({tensor})') for name, tensor in outputs.items()})});"
    yield "return {runs, devices: graph.devices};"


def _expectations(run: Case) -> dict[str, Any]:
    """Return one run's tolerance and expected outputs, in the form that verdict.js reads."""
    tolerance = {"metric": run.tolerance.metric, "value": run.tolerance.value, "signedZero": run.tolerance.signed_zero}
    return {"tolerance": tolerance, "outputs": [_expectation(*item) for item in (run.expected or {}).items()]}


def _expectation(name: str, expected: Expected) -> dict[str, Any]:
    values = expected.values.astype("int8") if type_of(expected.values).is_packed else expected.values
    entry = {"name": name, **_descriptor(expected.values), "values": _typed_array(values)}
    if expected.bounds is not None:
        entry["bounds"] = expected.bounds.ravel().tolist()
    if expected.alternatives:
        entry["alternatives"] = expected.alternatives
    return entry


def _descriptor(array: Array) -> dict[str, Any]:
    return {"dataType": type_of(array).name, "shape": array.shape}


def _typed_array(array: Array) -> Code:
    stored = to_stored(array)
    kind = ("Big" if type_of(stored).is_bigint else "") + type_of(stored).name.capitalize()
    return Code(f"new {kind}Array({literal(elements(stored))})")
