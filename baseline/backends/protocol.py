"""The line protocol: one JSON request, one JSON reply."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.data_types import DATA_TYPES, Array, data_type_of
from ..core.errors import InputError, Unsupported, brief
from ..fixtures import fields
from ..fixtures.graphs import decode_graph, encode_graph
from ..fixtures.tensors import decode_tensor, encode_tensor
from ..graph.model import CaseGraph


class ReplyKind(enum.Enum):
    OUTPUTS = enum.auto()
    UNSUPPORTED = enum.auto()
    ERROR = enum.auto()
    MALFORMED = enum.auto()  # outputs that are not tensors
    CRASH = enum.auto()
    TIMEOUT = enum.auto()
    ENGINE = enum.auto()  # the line with which a backend announces itself


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of a request."""

    kind: ReplyKind
    message: str = ""
    error_type: str = ""
    outputs: Mapping[str, Array] = field(default_factory=dict)


def encode_request(identifier: int, graph: CaseGraph) -> dict[str, Any]:
    return {"id": identifier, "graph": encode_graph(graph, short=False) | {"outputs": list(graph.outputs)}}


def decode_request(request: Mapping[str, Any]) -> CaseGraph:
    return decode_graph(request["graph"], request["graph"]["outputs"])


def call(run: Callable[[CaseGraph], Mapping[str, Any]], graph: CaseGraph) -> Reply:
    """Run a Python backend on one graph, in this process."""
    try:
        outputs = {name: np.asarray(array) for name, array in run(graph).items()}
    except Unsupported as error:
        return Reply(ReplyKind.UNSUPPORTED, str(error))
    except Exception as error:
        return Reply(ReplyKind.ERROR, str(error), "TypeError" if isinstance(error, TypeError) else type(error).__name__)
    for name, array in outputs.items():
        if data_type_of(array) not in DATA_TYPES:
            return Reply(
                ReplyKind.ERROR, f"output {name!r} has data type {array.dtype}, which WebNN lacks", "DataError"
            )
    return Reply(ReplyKind.OUTPUTS, outputs=outputs)


def encode_reply(identifier: int, reply: Reply) -> dict[str, Any]:
    if reply.kind is ReplyKind.UNSUPPORTED:
        return {"id": identifier, "unsupported": reply.message}
    if reply.kind is ReplyKind.ERROR:
        return {"id": identifier, "error": {"type": reply.error_type, "message": reply.message}}
    outputs = {name: encode_tensor(array, short=False) for name, array in reply.outputs.items()}
    return {"id": identifier, "outputs": outputs}


def decode_reply(identifier: int, message: Any) -> Reply:
    """Raises InputError if the message breaks the protocol."""
    if type(fields.expect(message, dict, "a reply").get("id")) not in (int, float) or message["id"] != identifier:
        raise InputError(f"the reply has id {brief(message.get('id'))}, but the request had id {identifier}")
    given = [key for key in ("outputs", "unsupported", "error") if message.get(key) is not None]
    if len(given) != 1:
        raise InputError('a reply must have exactly one of "outputs", "unsupported" and "error"')
    if given == ["unsupported"]:
        return Reply(ReplyKind.UNSUPPORTED, str(message["unsupported"]))
    if given == ["error"]:
        error = fields.field(message, "error", dict)
        return Reply(ReplyKind.ERROR, str(error.get("message", "")), str(error.get("type", "Error")))
    outputs = {}
    for name, tensor in fields.field(message, "outputs", dict).items():
        try:
            outputs[name] = decode_tensor(tensor)
        except InputError as problem:
            return Reply(ReplyKind.MALFORMED, f"output {brief(name)}: {problem}")
    return Reply(ReplyKind.OUTPUTS, outputs=outputs)
