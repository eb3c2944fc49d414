"""Graphs and tensors, as page.js reads and writes them."""

import base64
import json
import math
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from ...core.data_types import TYPES, Array, type_of
from ...fixtures.binary import from_stored, to_stored
from ...formats.javascript import BigInt, call_arguments
from ...graph.model import Graph

_WORTH_A_FILE = 1 << 17  # bytes


def encode_graph(graph: Graph, bulk: IO[bytes]) -> dict[str, Any]:
    sources = [
        encode_tensor(name, graph.weights[name], bulk)
        if name in graph.constants
        else {"name": name, "descriptor": {"dataType": tensor.data_type, "shape": tensor.shape}}
        for name, tensor in graph.sources.items()
    ]
    calls = [
        {
            "method": node.name,
            "arguments": _encode_argument([*call_arguments(graph, node, lambda name: {"$operand": name}).values()]),
            "outputs": node.outputs,
        }
        for node in graph.nodes
    ]
    return {"sources": sources, "calls": calls, "outputs": list(graph.outputs)}


def _encode_argument(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_encode_argument(item) for item in value]
    if isinstance(value, dict):
        return {key: _encode_argument(item) for key, item in value.items()}
    if isinstance(value, BigInt):
        return {"$bigint": str(value)}
    return {"$number": json.dumps(value)} if isinstance(value, float) and not math.isfinite(value) else value


def encode_tensor(name: str, array: Array, bulk: IO[bytes]) -> dict[str, Any]:
    """A long one goes to `bulk`, a file that the page reads. In both directions, one element may stand for all."""
    data_type = type_of(array)
    is_filled = array.size > 1 and not any(array.strides) and not data_type.is_packed
    stored = to_stored(array.flat[:1] if is_filled else array).reshape(-1)
    data: dict[str, Any] = {"length": data_type.byte_length(array.size)}
    if stored.nbytes < _WORTH_A_FILE:
        data["base64"] = base64.b64encode(stored.tobytes()).decode()
    else:
        data["offset"] = bulk.tell()
        bulk.write(stored.data)
    return {"name": name, "descriptor": {"dataType": data_type.name, "shape": array.shape}, "data": data}


def decode_tensor(output: Mapping[str, Any], bulk: bytes) -> Array:
    data_type, shape, data = TYPES[output["dataType"]], tuple(output["shape"]), output["data"]
    content = (
        base64.b64decode(data["base64"]) if "base64" in data else memoryview(bulk)[data["offset"] :][: data["length"]]
    )
    if data_type.is_packed:
        packed = np.broadcast_to(np.frombuffer(content, np.uint8), data_type.byte_length(math.prod(shape)))
        return from_stored(packed, data_type.name, shape)
    flat = np.frombuffer(content, data_type.dtype)
    return np.broadcast_to(flat[0], shape) if flat.size == 1 else flat.reshape(shape)
