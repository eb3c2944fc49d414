"""Encoding graphs and tensors for page.js, and decoding the tensors that it returns."""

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


def encode_graph(graph: Graph, tensor_file: IO[bytes] | None) -> dict[str, Any]:
    """Return the graph as its inputs and constants, a list of MLGraphBuilder calls, and its outputs' names."""
    sources = [
        encode_tensor(name, graph.weights[name], tensor_file)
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
    """Return an argument as JSON, with tagged objects for the BigInts, infinities and NaNs that JSON lacks."""
    if isinstance(value, list | tuple):
        return [_encode_argument(item) for item in value]
    if isinstance(value, dict):
        return {key: _encode_argument(item) for key, item in value.items()}
    if isinstance(value, BigInt):
        return {"$bigint": str(value)}
    return {"$number": json.dumps(value)} if isinstance(value, float) and not math.isfinite(value) else value


def encode_tensor(name: str, array: Array, tensor_file: IO[bytes] | None) -> dict[str, Any]:
    """Return a tensor as JSON. Its bytes are appended to `tensor_file` if there is one, and otherwise are base64.

    A tensor that is one value broadcast to its shape is sent as that single element.
    """
    data_type = type_of(array)
    is_filled = array.size > 1 and not any(array.strides) and not data_type.is_packed
    stored = to_stored(array.flat[:1] if is_filled else array).reshape(-1)
    data: dict[str, Any] = {"length": data_type.byte_length(array.size)}
    if tensor_file is None or is_filled:
        data["base64"] = base64.b64encode(stored.tobytes()).decode()
    else:
        data["offset"] = tensor_file.tell()
        tensor_file.write(stored.data)
    return {"name": name, "descriptor": {"dataType": data_type.name, "shape": array.shape}, "data": data}


def decode_tensor(output: Mapping[str, Any], tensor_file: bytes) -> Array:
    """Return an output as an array. Its bytes are base64 or in `tensor_file`. A single element fills the shape."""
    data_type, shape, data = TYPES[output["dataType"]], tuple(output["shape"]), output["data"]
    start = data.get("offset")
    content = base64.b64decode(data["base64"]) if start is None else memoryview(tensor_file)[start:][: data["length"]]
    if data_type.is_packed:
        packed = np.broadcast_to(np.frombuffer(content, np.uint8), data_type.byte_length(math.prod(shape)))
        return from_stored(packed, data_type.name, shape)
    flat = np.frombuffer(content, data_type.dtype)
    return np.broadcast_to(flat[0], shape) if flat.size == 1 else flat.reshape(shape)
