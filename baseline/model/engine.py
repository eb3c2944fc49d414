"""Running a subgraph on a backend: as the user's own nodes if it reads ONNX, and otherwise as a WebNN graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import Array
from ..fixtures.limits import MAX_TENSOR_ELEMENTS
from ..formats.onnx.importing.limits import MAX_FILE_BYTES
from ..graph.model import CaseGraph
from .subgraph import Subgraph
from .wiring import WINDOW

TOO_LARGE = Reply(ReplyKind.UNSUPPORTED, "not sent: its weights are more than one request holds")
_BYTES_FOR_NODES = 1 << 26  # left free in an ONNX file, besides the weights


class Engine(Protocol):
    """The part of `Worker` that the search uses."""

    timeout: float

    def reads_onnx(self) -> bool: ...

    def run_all(
        self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = (), timeout: float | None = None
    ) -> list[Reply]: ...

    def run_onnx_all(
        self, model: bytes, runs: Sequence[Mapping[str, Array]], output_elements: int, timeout: float | None = None
    ) -> list[Reply]: ...


def run_once(engine: Engine, subgraph: Subgraph) -> Reply:
    """Build a subgraph, run it, and return the backend's reply."""
    return run_each(engine, [subgraph])[0]


def run_each(engine: Engine, runs: Sequence[Subgraph]) -> list[Reply]:
    """Build a subgraph once, and run it on the inputs of each of `runs`, up to the first run that gives no outputs.

    After a crash or time-out it is tried again in a fresh worker, as an earlier request may have corrupted the first.
    """
    if _is_too_large(engine, runs[0]):
        return [TOO_LARGE]
    send = _send_onnx if engine.reads_onnx() else _send_webnn
    timeout = engine.timeout * max(1, len(runs[0].layers) / WINDOW)
    replies = send(engine, runs, timeout)
    return send(engine, runs, timeout) if replies[-1].kind.is_fatal else replies


def _is_too_large(engine: Engine, subgraph: Subgraph) -> bool:
    if not engine.reads_onnx():
        return any(array.size > MAX_TENSOR_ELEMENTS for array in subgraph.graph.inputs.values())
    stored = sum(array.nbytes for name, array in subgraph.data.items() if name not in subgraph.inputs)
    return stored > MAX_FILE_BYTES - _BYTES_FOR_NODES


def _feeds(subgraph: Subgraph) -> dict[str, Array]:
    passed_inputs = {name: x for name, x in subgraph.passed_through.items() if subgraph.model.values[name].data is None}
    return {**subgraph.inputs, **passed_inputs}


def _send_onnx(engine: Engine, runs: Sequence[Subgraph], timeout: float) -> list[Reply]:
    model, outputs = runs[0].model, [*runs[0].outputs, *runs[0].passed_through]
    elements = sum(math.prod(model.values[name].shape) for name in outputs)
    return engine.run_onnx_all(model.serialized(runs[0].layers, outputs), list(map(_feeds, runs)), elements, timeout)


def _send_webnn(engine: Engine, runs: Sequence[Subgraph], timeout: float) -> list[Reply]:
    first, *later = runs
    # WebNN cannot return an input or a constant. The model's own graph copies them, under other names.
    whole = first.model.graph
    graph = whole.bind(_feeds(first)) if first.passed_through else first.graph
    names = list(graph.runtime_inputs)
    replies = engine.run_all(graph, [{name: feeds[name] for name in names} for feeds in map(_feeds, later)], timeout)
    return [replace(x, outputs={whole.aliases.get(name, name): y for name, y in x.outputs.items()}) for x in replies]
