"""Encoding and decoding the messages of the line protocol, which docs/backends.md describes.

A message is one line of JSON. If it has binary tensors, their bytes follow the line, in the safetensors format.
"""

import base64
import enum
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import safetensors

from ..core.data_types import Array, data_type_of
from ..fixtures import fields
from ..fixtures.binary import SAFETENSORS_CODES, SAFETENSORS_DTYPES, Store, from_safetensors
from ..fixtures.case import Case, decode_case, encode_case
from ..fixtures.graphs import decode_graph, encode_graph
from ..fixtures.json_files import loads
from ..fixtures.tensors import decode_tensor, encode_tensor
from ..graph.model import CaseGraph
from ..support.chunks import Chunks, bytes_of
from ..support.errors import InputError, brief
from .interface import Reproducer
from .protocol import Reply, ReplyKind

_MIN_BINARY_ELEMENTS = 256  # smaller tensors stay in the JSON line
_MODEL_KEY = "model"  # among the binary tensors
_dumps = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Feature(enum.StrEnum):
    """The optional parts of the protocol, which a backend may list under "accepts" in its `engine` line."""

    RUNS = "runs"
    SAFETENSORS = "safetensors"
    REPRODUCE = "reproduce"
    ONNX = "onnx"
    ONNX_RUNS = "onnx-runs"
    RESET = "reset"


class Frame(NamedTuple):
    """An encoded message: its JSON line, and the bytes that follow the line."""

    line: bytes
    tail: Chunks = ()  # the message's binary tensors, in the safetensors format

    @property
    def chunks(self) -> Chunks:
        """All the bytes of the message."""
        return self.line, *self.tail

    def write(self, stream: IO[bytes]) -> None:
        """Write the message to `stream`, and flush it."""
        stream.writelines(self.chunks)
        stream.flush()


def frame(message: Mapping[str, Any], store: Store | None = None, model: Chunks = ()) -> Frame:
    """Encode a message, together with the binary tensors that `store` has collected for it, and any ONNX model."""
    tail = _to_safetensors(store.arrays, model) if store and (store.arrays or model) else ()
    whole = {**message, Feature.SAFETENSORS: sum(map(len, tail))} if tail else message
    return Frame(_dumps(whole).encode() + b"\n", tail)


def tail_length(message: Any) -> int:
    """Return how many bytes of binary tensors follow a message's line. Raise InputError for a bad count."""
    length = message.get(Feature.SAFETENSORS) if isinstance(message, dict) else None
    if length is not None and (type(length) is not int or length < 0):
        raise InputError(f'"safetensors" must be a number of bytes, not {brief(length)}')
    return length or 0


def read_requests(stream: IO[bytes]) -> Iterator[tuple[dict[str, Any], bytes, bytes]]:
    """Yield each request in `stream`: parsed, then its line, then the bytes of its binary tensors."""
    for line in stream:
        request = loads(line)
        yield request, line, stream.read(tail_length(request))


def _from_safetensors(tail: bytes) -> dict[str, Array]:
    try:
        return from_safetensors(tail) if tail else {}
    except (safetensors.SafetensorError, KeyError) as error:  # KeyError: a data type that WebNN lacks
        raise InputError(f"the bytes after the line are not safetensors: {error}") from None


def _new_store(binary: bool) -> Store | None:
    """Return a collector for a message's large tensors, or None if all tensors must be JSON."""
    return Store(smallest=_MIN_BINARY_ELEMENTS) if binary else None


def _encode_tensors(arrays: Mapping[str, Array], store: Store | None) -> dict[str, Any]:
    return {name: encode_tensor(array, short=False, store=store) for name, array in arrays.items()}


def graph_request(identifier: int, graph: CaseGraph, binary: bool = False) -> Frame:
    """Encode a request to build and run `graph`. With `binary`, large tensors are sent as safetensors."""
    store = _new_store(binary)
    encoded = encode_graph(graph, short=False, store=store) | {"outputs": list(graph.outputs)}
    return frame({"id": identifier, "graph": encoded}, store)


def requested_graph(request: Mapping[str, Any], tail: bytes = b"") -> CaseGraph:
    """Decode a request that `graph_request` encoded. `tail` holds the binary tensors that followed its JSON line."""
    return decode_graph(request["graph"], request["graph"]["outputs"], stored=_from_safetensors(tail))


def inputs_request(identifier: int, inputs: Mapping[str, Array], binary: bool = False) -> Frame:
    """Encode a request to run the last graph or ONNX model again, on other inputs."""
    store = _new_store(binary)
    return frame({"id": identifier, "inputs": _encode_tensors(inputs, store)}, store)


def requested_inputs(request: Mapping[str, Any], tail: bytes) -> dict[str, Array]:
    """Decode the inputs of a request from `inputs_request`."""
    stored = _from_safetensors(tail)
    return {name: decode_tensor(tensor, stored=stored) for name, tensor in request["inputs"].items()}


def onnx_request(identifier: int, model: Chunks, inputs: Mapping[str, Array], binary: bool = False) -> Frame:
    """Encode a request to run a serialized ONNX model, whose bytes are sent as a uint8 tensor."""
    store, size = _new_store(binary), sum(map(len, model))
    message: dict[str, Any] = {"id": identifier, Feature.ONNX: None, "inputs": _encode_tensors(inputs, store)}
    if binary and size >= _MIN_BINARY_ELEMENTS:
        message[Feature.ONNX] = {"descriptor": {"dataType": "uint8", "shape": [size]}, "data": {"tensor": _MODEL_KEY}}
        return frame(message, store, model)
    message[Feature.ONNX] = encode_tensor(np.frombuffer(b"".join(model), np.uint8), short=False)
    return frame(message, store)


def _to_safetensors(arrays: Mapping[str, Array], model: Chunks) -> Chunks:
    """Serialize contiguous arrays, and any model as one more, as safetensors. The library's writer would copy them."""
    widest_first = sorted(arrays.items(), key=lambda item: -item[1].itemsize)  # this keeps each one aligned
    header, end = {}, 0
    for key, array in widest_first:
        start, end = end, end + array.nbytes
        code = SAFETENSORS_CODES[data_type_of(array)]
        header[key] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
    if size := sum(map(len, model)):
        header[_MODEL_KEY] = {"dtype": SAFETENSORS_CODES["uint8"], "shape": [size], "data_offsets": [end, end + size]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little"), text, *(bytes_of(array) for _, array in widest_first), *model


def _views_of_safetensors(tail: bytes) -> dict[str, Array]:
    """Return read-only views of the arrays that `_to_safetensors` wrote. The library's reader would copy them."""
    start = 8 + int.from_bytes(tail[:8], "little")
    data = np.frombuffer(tail, np.uint8, offset=start)
    return {
        key: data[slice(*entry["data_offsets"])].view(SAFETENSORS_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for key, entry in json.loads(tail[8:start]).items()
    }


def requested_onnx(request: Mapping[str, Any], tail: bytes) -> tuple[bytes, dict[str, Array]]:
    """Decode the serialized model and the inputs of a request from `onnx_request`."""
    stored = _views_of_safetensors(tail) if tail else {}
    inputs = {name: decode_tensor(tensor, stored=stored) for name, tensor in request["inputs"].items()}
    model = request[Feature.ONNX]
    is_stored = isinstance(model["data"], dict)  # then skip decode_tensor, whose size limit a model may exceed
    return (stored[model["data"]["tensor"]] if is_stored else decode_tensor(model)).tobytes(), inputs


def reproduce_request(identifier: int, cases: Sequence[Case]) -> Frame:
    """Encode a request for a reproducer of `cases`."""
    return frame({"id": identifier, Feature.REPRODUCE: [encode_case(case) for case in cases]})


def requested_cases(request: Mapping[str, Any]) -> list[Case]:
    """Decode the cases of a request from `reproduce_request`."""
    return [decode_case(entry) for entry in request[Feature.REPRODUCE]]


def encode_reply(identifier: int, reply: Reply) -> Frame:
    """Encode a Python backend's reply to the request with the id `identifier`."""
    if reply.kind is ReplyKind.UNSUPPORTED:
        return frame({"id": identifier, "unsupported": reply.message})
    if reply.kind is ReplyKind.ERROR:
        return frame({"id": identifier, "error": {"type": reply.error_type, "message": reply.message}})
    if reproducer := reply.reproducer:
        files = {path: base64.b64encode(data).decode() for path, data in reproducer.files.items()}
        return frame(
            {"id": identifier, "reproducer": {"suffix": reproducer.suffix, "text": reproducer.text, "files": files}}
        )
    store = _new_store(binary=True)
    placement = {} if reply.fallback is None else {"fallback": reply.fallback}
    return frame({"id": identifier, "outputs": _encode_tensors(reply.outputs, store), **placement}, store)


def decode_reply(identifier: int, message: Any, tail: bytes = b"", success_key: str = "outputs") -> Reply:
    """Decode the reply to the request with the id `identifier`. Raise InputError if it breaks the protocol.

    `success_key` is the member that a successful reply has: "outputs" or "reproducer".
    """
    if type(fields.expect(message, dict, "a reply").get("id")) not in (int, float) or message["id"] != identifier:
        raise InputError(f"the reply has id {brief(message.get('id'))}, but the request had id {identifier}")
    given = [key for key in (success_key, "unsupported", "error") if message.get(key) is not None]
    if len(given) != 1:
        raise InputError(f'a reply must have exactly one of "{success_key}", "unsupported" and "error"')
    if given == ["unsupported"]:
        return Reply(ReplyKind.UNSUPPORTED, str(message["unsupported"]))
    if given == ["error"]:
        error = fields.field(message, "error", dict)
        return Reply(ReplyKind.ERROR, str(error.get("message", "")), str(error.get("type", "Error")))
    if given == ["reproducer"]:
        return Reply(ReplyKind.REPRODUCER, reproducer=_decode_reproducer(fields.field(message, "reproducer", dict)))
    outputs, stored = {}, _from_safetensors(tail)
    for name, tensor in fields.field(message, "outputs", dict).items():
        try:
            outputs[name] = decode_tensor(tensor, stored=stored)
        except InputError as problem:
            return Reply(ReplyKind.MALFORMED, f"output {brief(name)}: {problem}")
    listed = message.get("fallback")
    fallback = None if listed is None else tuple(map(str, fields.expect(listed, list, '"fallback"')))
    return Reply(ReplyKind.OUTPUTS, outputs=outputs, fallback=fallback)


def _decode_reproducer(entry: Mapping[str, Any]) -> Reproducer:
    files = {path: _decode_file(path, data) for path, data in fields.field(entry, "files", dict, {}).items()}
    if files and not entry.get("text"):
        return Reproducer(files=files)
    suffix = fields.field(entry, "suffix", str)
    # The script is saved beside the finding's .json fixture and .md report, under the same stem.
    if not re.fullmatch(r"\.[A-Za-z0-9]{1,10}", suffix) or suffix.lower() in (".json", ".md"):
        raise InputError(f"a suffix is a dot and up to 10 letters or digits, but not .json or .md: {brief(suffix)}")
    return Reproducer(suffix, fields.field(entry, "text", str), files)


def _decode_file(path: str, data: Any) -> bytes:
    """Return the bytes of one of a reproducer's files. Raise InputError if its path could leave the folder."""
    if not all(re.fullmatch(r"\w[\w.-]{0,99}", part, re.ASCII) for part in path.split("/")):
        raise InputError(f'a file\'s path is plain names with "/" between them, not {brief(path)}')
    try:
        return base64.b64decode(fields.expect(data, str, "a file"), validate=True)
    except ValueError:
        raise InputError(f"the file {path} is not base64") from None
