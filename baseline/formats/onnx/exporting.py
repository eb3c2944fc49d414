"""Exporting a graph as a valid ONNX model that keeps the graph's input and output names."""

from collections.abc import Mapping

import onnx

from ...graph.model import Graph
from ...support.errors import Unsupported
from .lowering.model import OPSETS, usual_opset, value_info
from .lowering.translate import translate


def to_onnx(graph: Graph, opset: int | None = None) -> onnx.ModelProto:
    """Export a graph as an ONNX model.

    Args:
        graph: A built graph. Its constants become the model's initializers.
        opset: The version of ONNX's standard operators to use, from 13 to the newest that the onnx package knows.
            The default is 21, or 22 for a graph with bfloat16.

    Returns:
        A model with the graph's own input and output names. It has passed `onnx.checker` with `full_check`.

    Raises:
        Unsupported: The graph is invalid, the opset cannot express it, or its constants take 2 GB or more.
        TypeError: `graph` is not a `Graph`.
        ValueError: `opset` is out of range.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"to_onnx: graph must be a built graph, not {type(graph).__name__}")
    opset = usual_opset(graph) if opset is None else opset
    if type(opset) is not int or opset not in OPSETS:
        raise ValueError(f"to_onnx: opset must be from {OPSETS[0]} to {OPSETS[-1]}, not {opset!r}")
    lowered = translate(graph, opset)
    if sum(array.nbytes for array in lowered.used_initializers().values()) >= onnx.checker.MAXIMUM_PROTOBUF:
        raise Unsupported("one ONNX message holds less than 2 GB of constants")
    inputs = {name: tensor for name, tensor in graph.sources.items() if name not in graph.constants}
    outputs = {graph.aliases.get(name, name): name for name in graph.outputs}
    if shared := inputs.keys() & outputs.keys():
        raise Unsupported(f"in ONNX an input and an output cannot both be called {min(shared)!r}")

    model = lowered.to_proto()
    names = {value: name for name, value in lowered.feeds.items()}
    names |= {lowered.outputs[operand]: name for name, operand in outputs.items()}
    _rename(model.graph, names, taken={*inputs, *outputs})
    del model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(value_info(name, tensor) for name, tensor in inputs.items())
    model.graph.output.extend(value_info(name, graph.tensors[operand]) for name, operand in outputs.items())
    model.producer_name = "baseline"
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise Unsupported(f"opset {opset} cannot express this graph: {str(error).strip()}") from None
    return model


def _rename(graph: onnx.GraphProto, names: Mapping[str, str], taken: set[str]) -> None:
    """Rename the graph's values by `names`, and add underscores to any other name that is `taken`."""

    def renamed(value: str) -> str:
        if value in names:
            return names[value]
        while value in taken:
            value += "_"
        return value

    for node in graph.node:
        node.input[:], node.output[:] = map(renamed, node.input), map(renamed, node.output)
    for initializer in graph.initializer:
        initializer.name = renamed(initializer.name)
