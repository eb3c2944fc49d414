"""Running graphs in LiteRT, and writing reproducer scripts for it."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from ai_edge_litert.schema_py_generated import TensorType

from ...core.data_types import Array
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...ops.traits import FOUR_BIT
from ..interface import Backend, Built, Reproducer, benefits_from_threads, check_setting, usable_cores
from ..python_script import array_source, assignment_source, function_source, script
from .engine import load, serialize
from .limits import decline_if_limit
from .translate import translate

_SCRIPT_IMPORTS = """\
import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType"""


class LiteRT(Backend):
    """A backend for LiteRT. Its setting `xnnpack` switches the XNNPACK delegate on or off."""

    extension_types = FOUR_BIT if hasattr(TensorType, "UINT4") else ()  # older bindings take no 4-bit type

    def __init__(self, xnnpack: str = "on") -> None:
        self._settings = {"xnnpack": check_setting("xnnpack", xnnpack, ("on", "off"))}
        self._xnnpack = xnnpack == "on"

    def describe(self) -> Mapping[str, Any]:
        return {"name": "LiteRT", "version": version("ai-edge-litert"), "settings": self._settings}

    def build(self, graph: CaseGraph) -> Built:
        """Translate the graph, and return a function that runs it. The model is loaded during the first run."""
        model = translate(graph)
        parts = model.tensors, model.operations, model.feeds, model.outputs
        loaded = functools.cache(lambda xnnpack: load(*parts, xnnpack, _threads(graph)))

        def attempt(inputs: Mapping[str, Array], xnnpack: bool) -> Mapping[str, Array]:
            try:
                return dict(loaded(xnnpack)(inputs))
            except (RuntimeError, ValueError) as error:
                decline_if_limit(str(error), model)
                raise

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            try:
                return attempt(inputs, self._xnnpack)
            except (RuntimeError, ValueError) as error:
                if "failed to delegate" not in str(error):
                    raise
                with contextlib.suppress(RuntimeError, ValueError):
                    attempt(inputs, xnnpack=False)  # this raises Unsupported if the builtin kernels decline too
                # Errors are grouped by their first line, and the engine's own first line differs for each node.
                raise RuntimeError(f"XNNPACK claims a node, then fails to delegate it\n{error}") from None

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return a Python script that builds the cases' models and runs them."""
        return script(cases, [_SCRIPT_IMPORTS, function_source(serialize, load)], self._build_source)

    def _build_source(self, graph: CaseGraph) -> list[str]:
        """Return a reproducer's statements that make the graph's model and define `run`."""
        model, settings = translate(graph), f"xnnpack={self._xnnpack}, threads={_threads(graph)}"
        operators = assignment_source("operators", "[]", (repr(tuple(operation)) for operation in model.operations))
        return [
            assignment_source("tensors", "{}", (f"{i}: {_tensor_source(x)}" for i, x in enumerate(model.tensors))),
            f"# builtin, input tensors, output tensors, options table, options\n{operators}",
            f"inputs, outputs = {model.feeds!a}, {model.outputs!a}\n"
            f"run = load(list(tensors.values()), operators, inputs, outputs, {settings})",
        ]


def _tensor_source(tensor: Mapping[str, Any]) -> str:
    members = (f"{key}={array_source(value) if key == 'data' else repr(value)}" for key, value in tensor.items())
    return f"dict({', '.join(members)})"


def _threads(graph: CaseGraph) -> int:
    """Return the thread count for a graph. LiteRT defaults to one, but applications give it all cores."""
    return usable_cores() if benefits_from_threads(graph) else 1
