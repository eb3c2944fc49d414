"""Running a subgraph on a backend: as the user's own nodes if it reads ONNX, and otherwise as a WebNN graph."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from onnx import ModelProto

from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import Array
from ..fixtures.limits import MAX_TENSOR_ELEMENTS
from ..formats.onnx.importing.limits import MAX_FILE_BYTES
from ..formats.onnx.importing.values import Value
from ..graph.model import CaseGraph
from ..ops.signature import MAX_RANK
from ..support.chunks import Chunks
from .subgraph import Subgraph
from .wiring import WINDOW

TOO_LARGE = Reply(ReplyKind.UNSUPPORTED, "not sent: its weights are more than one request holds")
_BYTES_FOR_NODES = 1 << 26  # left free in an ONNX file, besides the weights


class Engine(Protocol):
    """The part of `Worker` that the search uses."""

    timeout: float
    engine: dict[str, Any]  # its description of itself

    def reads_onnx(self) -> bool: ...

    def run_all(
        self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = (), timeout: float | None = None
    ) -> list[Reply]: ...

    def run_onnx_all(
        self, model: Chunks, runs: Sequence[Mapping[str, Array]], output_elements: int, timeout: float | None = None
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


def run_unknown(engine: Engine, model: ModelProto, inputs: Mapping[str, Array]) -> Mapping[str, Array] | None:
    """Run an ONNX model whose outputs have unknown sizes, and return them, or None if the backend gives none."""
    if not engine.reads_onnx():
        return None
    return engine.run_onnx_all([model.SerializeToString()], [inputs], MAX_TENSOR_ELEMENTS)[0].outputs or None


def why_not_sent(value: Value) -> str:
    """Return why the protocol cannot carry a run-time value, or "" if it can."""
    if value.dtype == object:
        kind = "a sequence or a string"
    elif not value.has_webnn_type:
        kind = f"a {value.dtype} tensor"
    elif value.rank > MAX_RANK or value.size > MAX_TENSOR_ELEMENTS:
        kind = f"a tensor of shape {list(value.shape)}"
    else:
        return ""
    return f"a backend cannot be sent {kind}"


def _is_too_large(engine: Engine, subgraph: Subgraph) -> bool:
    if not engine.reads_onnx():
        return any(array.size > MAX_TENSOR_ELEMENTS for array in subgraph.graph.inputs.values())
    stored = sum(array.nbytes for name, array in subgraph.data.items() if name not in subgraph.inputs)
    return stored > MAX_FILE_BYTES - _BYTES_FOR_NODES


def _send_onnx(engine: Engine, runs: Sequence[Subgraph], timeout: float) -> list[Reply]:
    first, feeds = runs[0], [dict(run.inputs) for run in runs]
    outputs = [*first.outputs, *first.passed_through]
    if first.is_whole:
        content = first.model.serialized_original(outputs)
    else:
        fed = _constants_that_vary(runs)
        content = first.model.serialized(first.layers, outputs, fed)
        for run, arrays in zip(runs, feeds):
            arrays |= {name: run.model.values[name].tensor.data for name in fed}
    elements = max(sum(math.prod(run.model.values[name].shape) for name in outputs) for run in runs)
    # With data-dependent shapes, a correct engine's outputs may be larger than the reference's.
    return engine.run_onnx_all(content, feeds, MAX_TENSOR_ELEMENTS if first.model.traced else elements, timeout)


def _constants_that_vary(runs: Sequence[Subgraph]) -> list[str]:
    """Return the constants that differ between runs of other sizes, because they were computed from shapes."""
    first, *later = (run.model.values for run in runs)
    read = dict.fromkeys(name for layer in runs[0].layers for name in layer.inputs)
    constants = {name: data for name in read if (data := first[name].data) is not None}
    return [
        name
        for name, data in constants.items()
        if any((other := x[name].data) is not data and not np.array_equal(np.asarray(other), data) for x in later)
    ]


def _send_webnn(engine: Engine, runs: Sequence[Subgraph], timeout: float) -> list[Reply]:
    first, *later = runs
    # WebNN cannot return an input or a constant. The model's own graph copies them, under other names.
    whole = first.model.graph
    usable = {name: array for name, array in first.inputs.items() if name in whole.sources}
    graph = whole.bind(usable) if first.passed_through else first.graph
    names = list(graph.runtime_inputs)
    replies = engine.run_all(graph, [{name: run.inputs[name] for name in names} for run in later], timeout)
    return [replace(x, outputs={whole.aliases.get(name, name): y for name, y in x.outputs.items()}) for x in replies]
