"""Writing a standalone HTML page that shows a failure of WebNN, for a browser's bug tracker."""

from collections.abc import Iterator, Sequence

from ...fixtures.case import Case
from ...formats.javascript import Code, call_arguments, literal
from . import verdict_page
from .launch import webnn_flags
from .verdict_page import descriptor, typed_array


def page_source(cases: Sequence[Case], device: str, flags: str) -> str:
    """Return a page that runs the cases in order in one context, and shows whether the last gives its result."""
    setup = [
        f"const options = {literal({'deviceType': device, 'accelerated': device != 'cpu'})};",
        'if (!navigator.ml) throw new NotRun("WebNN is not switched on in this browser");',
        "const context = await navigator.ml.createContext(options);",
    ]
    instructions = f"Open this file in a browser started with {' '.join(webnn_flags(flags))}"
    return verdict_page.page_source(cases, instructions, setup, _statements)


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
            yield f"const {variables[name]} = builder.constant({literal(descriptor(array))}, {typed_array(array)});"
        else:
            yield f"const {variables[name]} = builder.input({literal(name)}, {literal(descriptor(array))});"
    for node in graph.nodes:
        named = [variables[name] for name in node.outputs]
        target = literal(named) if node.operator.returns_list else named[0] if named else ""
        arguments = call_arguments(graph, node, variables.__getitem__).values()
        call = f"builder.{node.name}({', '.join(map(literal, arguments))});"
        yield f"const {target} = {call}" if target else call
    yield f"const graph = await builder.build({literal({name: variables[name] for name in graph.outputs})});"
    if case.expected is None:
        return

    yield "const devices = `${graph.devices ?? 'cpu'}`;"
    yield "if (devices !== options.deviceType) throw new NotRun(`MLGraph.devices says ${devices}`);"
    inputs = {name: Code(f"{variables[name]}Tensor") for name in graph.needed_inputs}
    outputs = {name: Code(f"{variables[name]}Tensor") for name in graph.outputs}
    for usage, tensors in (("writable", inputs), ("readable", outputs)):
        for name, tensor in tensors.items():
            described = f"{{dataType: {variables[name]}.dataType, shape: {variables[name]}.shape, {usage}: true}}"
            yield f"const {tensor} = await context.createTensor({described});"
    yield "const read = async (t) => ({dataType: t.dataType, shape: t.shape, data: await context.readTensor(t)});"
    yield "const runs = [];"
    for run in case.runs():
        for name, tensor in inputs.items():
            yield f"context.writeTensor({tensor}, {typed_array(run.graph.inputs[name])});"
        yield f"context.dispatch(graph, {literal(inputs)}, {literal(outputs)});"
        yield f"runs.push({literal({name: Code(f'await read({tensor})') for name, tensor in outputs.items()})});"
    yield "return runs;"
