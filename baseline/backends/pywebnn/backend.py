"""Building and running graphs with pywebnn."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module, metadata
from typing import Any

from ...core.data_types import Array
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...ops import OPERATORS
from ..interface import Backend, Built, Reproducer
from ..support_limits import check_support, is_valid
from .calls import call_arguments, from_doubles, method_name
from .reproducer import reproducer


class PyWebNN(Backend):
    """A backend for pywebnn. It has no device setting, because a "gpu" context also runs on the CPU."""

    def __init__(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # importing webnn loads ONNX Runtime
        self._webnn = import_module("webnn")
        self._context = self._webnn.ML().create_context(accelerated=False, device_type="cpu")
        self._limits = _without_wrong_data_types(self._context.op_support_limits())

    def describe(self) -> Mapping[str, Any]:
        settings = {"backend": self._context.backend_info()["backend"], "onnxruntime": metadata.version("onnxruntime")}
        return {"name": "pywebnn", "version": metadata.version("pywebnn"), "settings": settings}

    def build(self, graph: CaseGraph) -> Built:
        """Build the graph with pywebnn's MLGraphBuilder, and return a function that computes it."""
        for node in graph.nodes:  # decline a missing method or option now, or it would count as a refusal
            call_arguments(self._webnn.MLGraphBuilder, node, str)
        with self._declining(graph):
            built, data_types = self._build(graph)
        if not is_valid(graph):
            return lambda inputs: {}  # the builder accepted an invalid graph, so there is nothing to run

        def compute(inputs: Mapping[str, Array]) -> dict[str, Array]:
            with self._declining(graph):
                results = self._context.compute(built, dict(inputs))
            return {name: from_doubles(array, data_types[name]) for name, array in results.items()}

        return compute

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        return reproducer(self._webnn.MLGraphBuilder, cases)

    def _build(self, graph: CaseGraph) -> tuple[Any, dict[str, str]]:
        """Return the built graph, and the data type that pywebnn gives each output."""
        builder, operands = self._context.create_graph_builder(), dict[str, Any]()
        try:
            for name, array in graph.inputs.items():
                is_constant = name in graph.constants
                operands[name] = (
                    builder.constant(array) if is_constant else builder.input(name, array.shape, array.dtype.name)
                )
            for node in graph.nodes:
                positional, keywords = call_arguments(type(builder), node, operands.__getitem__)
                result = getattr(builder, method_name(node))(*positional, **keywords)
                operands.update(zip(node.outputs, result if isinstance(result, list) else [result]))
            outputs = {name: operands[name] for name in graph.outputs}
            return builder.build(outputs), {name: operand.data_type for name, operand in outputs.items()}
        except (ValueError, OverflowError) as error:  # pywebnn raises these where the spec says TypeError
            raise TypeError(str(error)) from None

    @contextlib.contextmanager
    def _declining(self, graph: CaseGraph) -> Iterator[None]:
        """Turn an error into Unsupported if the graph is beyond the context's op_support_limits().

        pywebnn does not enforce those limits and often runs such graphs, so they are tried and their outputs are
        checked.
        """
        try:
            yield
        except BaseException as error:
            if type(error).__name__ == "PanicException":  # a Rust panic; no module exports its class
                raise RuntimeError(f"panicked: {error}") from None
            if isinstance(error, Exception):
                check_support(graph, self._limits)
            raise


def _without_wrong_data_types(limits: dict[str, Any]) -> dict[str, Any]:
    """Return `limits` without the lists of data types that share none with the spec's.

    For example, pywebnn lists only floats for the outputs of comparisons, which are always uint8.
    """
    for name in limits.keys() & OPERATORS.keys():
        for key, allowed in OPERATORS[name].limits.items():
            if key in limits[name] and set(allowed.data_types).isdisjoint(limits[name][key]["dataTypes"]):
                del limits[name][key]["dataTypes"]
    return limits
