"""The backend for `torch.compile`. It writes each graph with the calls that a PyTorch model would use."""

import math
import operator
from collections.abc import Callable, Mapping
from importlib import import_module, metadata
from typing import Any

import numpy as np

from baseline.backends import Backend, CaseGraph
from baseline.backends.interface import Built, check_setting
from baseline.core.data_types import Array, is_float
from baseline.graph.program import Node
from baseline.support.errors import Unsupported

torch: Any = import_module("torch")
F = torch.nn.functional

Call = dict[
    str, Any
]  # a node's arguments with their defaults; operands are traced tensors, and "shape" is the result's


def _arranged(x: Any, source: str, target: str) -> Any:
    return x if source == target else x.permute([source.index(axis) for axis in target])


def _conv2d(call: Call) -> Any:
    x, (top, bottom, left, right) = _arranged(call["input"], call["inputLayout"], "nchw"), call["padding"]
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (left, right, top, bottom)), 0, 0
    weights = _arranged(call["filter"], call["filterLayout"], "oihw")
    y = F.conv2d(x, weights, call["bias"], list(call["strides"]), [top, left], list(call["dilations"]), call["groups"])
    return _arranged(y, "nchw", call["inputLayout"])


def _gemm(call: Call) -> Any:
    a, b = (call[name].t() if call[f"{name}Transpose"] else call[name] for name in "ab")
    if call["c"] is None:
        return a @ b * call["alpha"]
    return torch.addmm(call["c"], a, b, alpha=call["alpha"], beta=call["beta"])


def _batch_normalization(call: Call) -> Any:
    x, parameters = call["input"].transpose(1, call["axis"]), [call[x] for x in ("mean", "variance", "scale", "bias")]
    return F.batch_norm(x, *parameters, eps=call["epsilon"]).transpose(1, call["axis"])


def _layer_normalization(call: Call) -> Any:
    axes, rank = list(call["axes"]), len(call["shape"])
    if not axes or axes != list(range(rank - len(axes), rank)):
        raise Unsupported("layer_norm normalizes the last axes")
    return F.layer_norm(call["input"], call["shape"][axes[0] :], call["scale"], call["bias"], call["epsilon"])


def _pad(call: Call) -> Any:
    if call["mode"] != "constant":
        raise Unsupported("only constant padding is translated")
    pairs = list(zip(call["beginningPadding"], call["endingPadding"]))
    return F.pad(call["input"], [amount for pair in reversed(pairs) for amount in pair], value=call["value"])


def _slice(call: Call) -> Any:
    ranges = zip(call["starts"], call["sizes"], call["strides"])
    return call["input"][tuple(slice(start, start + size, stride) for start, size, stride in ranges)]


def _split(call: Call) -> list[Any]:
    x, splits, axis = call["input"], call["splits"], call["axis"]
    sizes = [call["shape"][axis]] * splits if isinstance(splits, int) else list(splits)
    parts = x.split(sizes, axis)
    return [parts[i] for i in range(len(sizes))]


def _reduction(function: Any) -> Callable[[Call], Any]:
    return lambda c: function(c["input"], list(c["axes"]), c["keepDimensions"]) if c["axes"] else c["input"]


def _unary(function: Any, *options: str) -> Callable[[Call], Any]:
    return lambda call: function(call["input"], *(call[option] for option in options))


def _binary(function: Any) -> Callable[[Call], Any]:
    return lambda call: function(call["a"], call["b"])


_FUNCTIONS = ("abs", "erf", "exp", "log", "neg", "reciprocal", "relu", "sigmoid", "sqrt", "tanh")
_LIMITS = {"minValue": -1, "maxValue": 1}
_ARITHMETIC = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_CALLS: dict[str, Callable[[Call], Any]] = {
    **{name: _binary(function) for name, function in _ARITHMETIC.items()},
    **{name: _binary(getattr(torch, name)) for name in ("matmul", "pow", "max", "min")},
    **{name: _unary(getattr(torch, name)) for name in _FUNCTIONS},
    **{name: _unary(getattr(F, name.lower())) for name in ("gelu", "hardSwish", "softplus", "softsign")},
    **{f"reduce{name}": _reduction(getattr(torch, name.lower())) for name in ("Sum", "Mean")},
    "reduceMax": _reduction(torch.amax),
    "reduceMin": _reduction(torch.amin),
    "batchNormalization": _batch_normalization,
    "cast": lambda call: call["input"].to(getattr(torch, call["dataType"])),
    "clamp": lambda c: c["input"].clamp(*(s * math.inf if c[x] is None else c[x] for x, s in _LIMITS.items())),
    "concat": lambda call: torch.cat(call["inputs"], call["axis"]),
    "conv2d": _conv2d,
    "elu": _unary(F.elu, "alpha"),
    "expand": lambda call: call["input"].expand(call["shape"]),
    "gemm": _gemm,
    "identity": lambda call: call["input"].clone(),
    "layerNormalization": _layer_normalization,
    "leakyRelu": _unary(F.leaky_relu, "alpha"),
    "pad": _pad,
    "reshape": lambda call: call["input"].reshape(call["shape"]),
    "reverse": lambda call: call["input"].flip(list(call["axes"])),
    "slice": _slice,
    "softmax": _unary(torch.softmax, "axis"),
    "split": _split,
    "tile": lambda call: call["input"].repeat(list(call["repetitions"])),
    "transpose": lambda call: call["input"].permute(list(call["permutation"])),
    "where": lambda call: torch.where(call["condition"] != 0, call["trueValue"], call["falseValue"]),
}


def _call_of(node: Node, graph: CaseGraph, values: Mapping[str, Any]) -> Call:
    """Return a node's arguments. A scalar constant of arithmetic becomes a Python number, as it is in a model."""
    call = node.resolved(graph.tensors) | node.with_operands(values.__getitem__)
    if not is_float(graph.tensors[node.primary_input].data_type) and node.name != "cast":
        raise Unsupported("only floats are translated")
    for name in "ba" if node.name in _ARITHMETIC else "":
        if node[name] in graph.constants and not graph.tensors[node[name]].rank:
            call[name] = graph.inputs[node[name]].item()
            break
    return call | {"shape": list(graph.tensors[node.outputs[0]].shape)}


class TorchCompile(Backend):
    """A backend that compiles with Inductor for the CPU. With optimization="none" it runs eagerly."""

    operators = tuple(_CALLS)

    def __init__(self, optimization: str = "all") -> None:
        self._compiles = check_setting("optimization", optimization, ("all", "none")) == "all"
        import_module("torch._inductor.config").compile_threads = 1  # type: ignore[attr-defined]

    def describe(self) -> Mapping[str, Any]:
        return {"name": "torch", "version": metadata.version("torch").partition("+")[0]}

    def build(self, graph: CaseGraph) -> Built:
        """Trace the graph into a module whose buffers are the constants, and return a function that runs it."""
        graph, root, traced = graph.pruned(), torch.nn.Module(), torch.fx.Graph()
        if missing := set(graph.operator_names) - _CALLS.keys():
            raise Unsupported(f"{min(missing)} is not translated")
        tracer, values = torch.fx.proxy.GraphAppendingTracer(traced), {}
        for i, name in enumerate(graph.runtime_inputs):
            values[name] = torch.fx.Proxy(traced.placeholder(f"input_{i}"), tracer)
        for i, name in enumerate(sorted(graph.constants)):
            root.register_buffer(f"constant_{i}", torch.from_numpy(np.array(graph.inputs[name])))
            values[name] = torch.fx.Proxy(traced.get_attr(f"constant_{i}"), tracer)
        for node in graph.nodes:
            results = _CALLS[node.name](_call_of(node, graph, values))
            values |= zip(node.outputs, results if isinstance(results, list) else [results])
        traced.output(tuple(values[name].node for name in graph.outputs))
        module = torch.fx.GraphModule(root, traced)
        if self._compiles:
            torch.compiler.reset()
            module = torch.compile(module, fullgraph=True)

        def run(inputs: Mapping[str, Array]) -> dict[str, Array]:
            with torch.no_grad():
                results = module(*(torch.from_numpy(np.array(inputs[name])) for name in graph.runtime_inputs))
            return {name: result.numpy() for name, result in zip(graph.outputs, results)}

        return run
