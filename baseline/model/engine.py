"""Asking a backend for a piece: as the user's own nodes if it reads ONNX, and otherwise as a WebNN graph."""

import math
from collections.abc import Mapping
from typing import Protocol

from ..backends.protocol import Reply, ReplyKind
from ..core.data_types import Array
from ..fixtures.limits import MAX_TENSOR_ELEMENTS
from ..formats.onnx.importing.limits import MAX_FILE_BYTES
from ..graph.model import CaseGraph
from .piece import Piece
from .wiring import WINDOW

TOO_LARGE = "not sent: its weights are more than one request holds"
_ROOM_FOR_NODES = 1 << 26  # bytes


class Engine(Protocol):
    """What is used of a `Worker`."""

    timeout: float

    def reads_onnx(self) -> bool: ...

    def run(self, graph: CaseGraph, timeout: float | None = None) -> Reply: ...

    def run_onnx(
        self, model: bytes, inputs: Mapping[str, Array], output_elements: int, timeout: float | None = None
    ) -> Reply: ...


def ask(engine: Engine, piece: Piece) -> Reply:
    """A death counts only if the fresh worker dies too, since an earlier piece may have spoiled the first."""
    if _is_too_large(engine, piece):
        return Reply(ReplyKind.UNSUPPORTED, TOO_LARGE)
    reply = _ask_once(engine, piece)
    return _ask_once(engine, piece) if reply.kind.is_fatal else reply


def _is_too_large(engine: Engine, piece: Piece) -> bool:
    if not engine.reads_onnx():
        return any(array.size > MAX_TENSOR_ELEMENTS for array in piece.graph.inputs.values())
    stored = sum(array.nbytes for name, array in piece.data.items() if name not in piece.inputs)
    return stored > MAX_FILE_BYTES - _ROOM_FOR_NODES


def _ask_once(engine: Engine, piece: Piece) -> Reply:
    timeout = engine.timeout * max(1, len(piece.layers) / WINDOW)
    if not engine.reads_onnx():
        return engine.run(piece.graph, timeout)
    elements = sum(math.prod(piece.model.values[name].shape) for name in piece.outputs)
    return engine.run_onnx(piece.model.serialized(piece.layers, piece.outputs), piece.inputs, elements, timeout)
