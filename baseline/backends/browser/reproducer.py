"""A standalone page that shows one case going wrong, for a browser's bug tracker."""

import html
import json
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

from ...accuracy.allowance import Expected
from ...core.data_types import Array, data_type_of
from ...core.spelling import encode_data
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from .calls import BigInt, call_arguments, inputs_to_feed
from .launch import webnn_flags

SUFFIX = ".html"


class _Code(str):
    """JavaScript, as opposed to a string for it to hold."""


def reproducer(case: Case, settings: Mapping[str, str]) -> str:
    device = settings.get("device", "cpu")
    options = {"deviceType": device, "accelerated": device != "cpu"}
    flags = " ".join(webnn_flags(settings.get("flags", "")))
    tolerance = {"metric": case.tolerance.metric, "value": case.tolerance.value}
    expected = None if case.expected is None else [_expectation(*item) for item in case.expected.items()]
    steps = [
        f"const context = await navigator.ml.createContext({_js(options)});",
        "const builder = new MLGraphBuilder(context);",
        *_steps(case.graph, dispatch=case.expected is not None),
    ]
    body = "".join(f"  {step}\n" for step in steps)
    return f"""<!doctype html>
<meta charset="utf-8">
<title>{html.escape(case.name)}</title>
<h1>{html.escape(case.name)}</h1>
<p>Open this file in a browser started with <code>{html.escape(flags)}</code>.</p>
<h2 id="verdict"></h2>
<pre id="details"></pre>
<script type="module">
async function compute() {{
{body}}}

const expected = {_js(expected)};{" // the graph is invalid" if expected is None else ""}
const tolerance = {_js(tolerance | {"signedZero": case.tolerance.signed_zero})};

{files(__package__).joinpath("verdict.js").read_text("utf-8")}</script>
"""


def _steps(graph: CaseGraph, dispatch: bool) -> Iterator[str]:
    # Operands get variables of our own, as their names may be any text.
    variables = {name: _Code(f"x{i}") for i, name in enumerate(graph.inputs)}
    results = [name for node in graph.nodes for name in node.outputs]
    variables |= {name: _Code(f"y{i}") for i, name in enumerate(results)}
    for name, array in graph.inputs.items():
        if name in graph.constants:
            yield f"const {variables[name]} = builder.constant({_js(_descriptor(array))}, {_typed_array(array)});"
        else:
            yield f"const {variables[name]} = builder.input({_js(name)}, {_js(_descriptor(array))});"
    for node in graph.nodes:
        named = [variables[name] for name in node.outputs]
        target = _js(named) if node.operator.returns_list else named[0] if named else ""
        call = f"builder.{node.name}({', '.join(map(_js, call_arguments(graph, node, variables.__getitem__)))});"
        yield f"const {target} = {call}" if target else call
    yield f"const graph = await builder.build({_js({name: variables[name] for name in graph.outputs})});"
    if not dispatch:
        return

    inputs = {name: _Code(f"{variables[name]}Tensor") for name in inputs_to_feed(graph)}
    outputs = {name: _Code(f"{variables[name]}Tensor") for name in graph.outputs}
    for name, tensor in inputs.items():
        array = graph.inputs[name]
        yield f"const {tensor} = await context.createTensor({_js(_descriptor(array) | {'writable': True})});"
        yield f"context.writeTensor({tensor}, {_typed_array(array)});"
    for name, tensor in outputs.items():
        descriptor = f"{{dataType: {variables[name]}.dataType, shape: {variables[name]}.shape, readable: true}}"
        yield f"const {tensor} = await context.createTensor({descriptor});"
    yield f"context.dispatch(graph, {_js(inputs)}, {_js(outputs)});"
    yield "const read = async (tensor) => ({tensor, buffer: await context.readTensor(tensor)});"
    yield f"return {_js({name: _Code(f'await read({tensor})') for name, tensor in outputs.items()})};"


def _expectation(name: str, expected: Expected) -> dict[str, Any]:
    entry = {"name": name, **_descriptor(expected.values), "values": _typed_array(expected.values)}
    if expected.bounds is not None:
        entry["bounds"] = expected.bounds.ravel().tolist()
    if expected.alternatives:
        entry["alternatives"] = expected.alternatives
    return entry


def _descriptor(array: Array) -> dict[str, Any]:
    return {"dataType": data_type_of(array), "shape": array.shape}


def _typed_array(array: Array) -> _Code:
    prefix, suffix = ("Big", "n") if array.itemsize == 8 else ("", "")
    items = ", ".join(f"{item}{suffix}" for item in encode_data(array))
    return _Code(f"new {prefix}{data_type_of(array).capitalize()}Array([{items}])")


def _js(value: Any) -> str:
    if isinstance(value, _Code):
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_js, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_js(item)}" for key, item in value.items()) + "}"
    if isinstance(value, BigInt):
        return f"{value}n"
    # json spells NaN and Infinity as JavaScript does. Text must not close the script element.
    return json.dumps(value).replace("<", "\\u003c")


def _key(name: str) -> str:
    return name if name.isascii() and name.isalnum() and name[0].isalpha() else f"[{_js(name)}]"
