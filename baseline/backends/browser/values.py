"""Encoding the arguments and results of calls into a page as JSON. values.mjs is the page's side of the format.

What JSON lacks is an object whose "$" member names its kind. Long byte strings travel through the server.
"""

import base64
import json
import math
from collections.abc import Mapping, MutableMapping
from typing import Any

import numpy as np

from ...core.data_types import TYPES, Array, data_type_of
from ...fixtures.binary import from_stored, to_stored
from ...formats.javascript import BigInt

_MIN_SERVED_BYTES = 1 << 15  # from this length on, an HTTP request is quicker than base64 in the DevTools pipe


def encode(value: Any, served: MutableMapping[str, bytes | memoryview]) -> Any:
    """Return `value` in a form that JSON can hold. Long byte strings are added to `served`, by their paths."""
    if isinstance(value, np.ndarray):
        data_type = data_type_of(value)
        stored = to_stored(value) if data_type in TYPES else np.asarray(value, order="C")
        content = encode(stored.reshape(-1).view(np.uint8).data, served)
        return {"$": "tensor", "dataType": data_type, "shape": value.shape, "bytes": content}
    if isinstance(value, bytes | memoryview):
        if len(value) < _MIN_SERVED_BYTES:
            return {"$": "base64", "text": base64.b64encode(value).decode()}
        served[path := f"data/{len(served)}"] = value
        return {"$": "served", "path": path}
    if isinstance(value, list | tuple):
        return [encode(item, served) for item in value]
    if isinstance(value, Mapping):
        members = {key: encode(item, served) for key, item in value.items()}
        return {"$": "object", "members": members} if "$" in members else members
    if isinstance(value, BigInt):
        return {"$": "bigint", "text": str(value)}
    return (
        {"$": "number", "text": json.dumps(value)} if isinstance(value, float) and not math.isfinite(value) else value
    )


def decode(value: Any, received: Mapping[str, bytes]) -> Any:
    """Return the value that values.mjs encoded. `received` holds the long byte strings that the page posted."""
    if isinstance(value, list):
        return [decode(item, received) for item in value]
    if not isinstance(value, dict):
        return value
    match value.get("$"):
        case "tensor":
            return _array(decode(value["bytes"], received), value["dataType"], tuple(value["shape"]))
        case "base64":
            return base64.b64decode(value["text"])
        case "served":
            return received[value["path"]]
        case "bigint":
            return int(value["text"])
        case "number":
            return float(value["text"])
        case "object":
            value = value["members"]
    return {key: decode(item, received) for key, item in value.items()}


def _array(content: bytes, data_type: str, shape: tuple[int, ...]) -> Array:
    if data_type in TYPES and TYPES[data_type].is_packed:
        return from_stored(np.frombuffer(content, np.uint8), data_type, shape)
    return np.frombuffer(content, TYPES[data_type].dtype if data_type in TYPES else data_type).reshape(shape)
