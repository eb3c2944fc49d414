"""The browser backend: each graph goes to page.js, which hands it to MLGraphBuilder."""

import base64
import json
import math
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.resources import files
from typing import Any

import numpy as np

from ...core.data_types import Array, data_type_of
from ...graph.model import CaseGraph
from ..interface import Backend, Unavailable, check_setting
from .calls import BigInt, call_arguments, inputs_to_feed
from .discovery import find_browser
from .launch import open_page
from .support import check_operands, check_operators

_PIECE = 1 << 19  # characters in one message; the DevTools pipe is slow with long ones


class Browser(Backend):
    def __init__(self, executable: str = "", flags: str = "", device: str = "cpu") -> None:
        check_setting("device", device, ("cpu", "gpu", "npu"))
        executable = find_browser(executable)
        self._settings = {"executable": executable, "flags": flags, "device": device}
        with ExitStack() as stack:
            self._page = stack.enter_context(open_page(executable, flags))
            self._page.add_script_tag(content=files(__package__).joinpath("page.js").read_text("utf-8"))
            started = self._page.evaluate("device => start(device)", device)
            if "problem" in started:
                raise Unavailable(
                    f"{executable} has no WebNN backend for device {device}: {started['problem']}. Some builds, such "
                    "as Debian's Chromium, leave it out; name a recent Chrome or Edge with --set executable=PATH"
                )
            self._resources = stack.pop_all()
        self._name, self._limits = started["name"], json.loads(started["limits"])

    def describe(self) -> Mapping[str, Any]:
        browser = self._page.context.browser
        return {"name": self._name, "version": browser.version if browser else "", "settings": self._settings}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        check_operators(graph, self._limits)
        valid = _is_valid(graph)
        if valid:
            check_operands(graph, self._limits)
        reply = self._exchange(json.dumps(_encode_request(graph, valid)))
        # Leaving the worker makes the case a crash, and gets the next one a fresh browser.
        if "lost" in reply:
            raise SystemExit(f"the WebNN context was lost: {reply['lost']}")
        if "error" in reply:
            name = reply["error"]
            raise (TypeError if name == "TypeError" else type(name, (Exception,), {}))(reply["message"])
        return {output["name"]: _decode_tensor(output) for output in reply["outputs"]}

    def close(self) -> None:
        self._resources.close()

    def _exchange(self, request: str) -> Any:
        *early, last = (request[i : i + _PIECE] for i in range(0, len(request), _PIECE))
        try:
            for piece in early:
                self._page.evaluate("piece => receive(piece)", piece)
            pieces = [self._page.evaluate(f"piece => answer(piece, {_PIECE})", last)]
            while len(pieces[-1]) == _PIECE:
                pieces.append(self._page.evaluate(f"nextPiece({_PIECE})"))
        except Exception as error:  # the page catches all that WebNN throws, so this is the browser's own end
            raise SystemExit(f"the browser's page died: {error}") from None
        return json.loads("".join(pieces))


def _is_valid(graph: CaseGraph) -> bool:
    try:
        graph.validate()
    except TypeError:
        return False
    return True


def _encode_request(graph: CaseGraph, valid: bool) -> dict[str, Any]:
    """An invalid graph is only built: if that succeeds, the browser has already accepted it."""
    fed = inputs_to_feed(graph) if valid else []
    inputs = [
        {
            "name": name,
            "descriptor": {"dataType": data_type_of(array), "shape": array.shape},
            "constant": name in graph.constants,
            "bytes": _encode_bytes(array) if name in graph.constants or name in fed else None,
        }
        for name, array in graph.inputs.items()
    ]
    calls = [
        {
            "method": node.name,
            "arguments": _encode_argument(call_arguments(graph, node, lambda name: {"$operand": name})),
            "outputs": node.outputs,
        }
        for node in graph.nodes
    ]
    return {"inputs": inputs, "calls": calls, "outputs": list(graph.outputs), "dispatch": valid}


def _encode_argument(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_encode_argument(item) for item in value]
    if isinstance(value, dict):
        return {key: _encode_argument(item) for key, item in value.items()}
    if isinstance(value, BigInt):
        return {"$bigint": str(value)}
    return {"$number": json.dumps(value)} if isinstance(value, float) and not math.isfinite(value) else value


def _encode_bytes(array: Array) -> str:
    """In both directions, a single element stands for a tensor filled with it."""
    filled = array.size > 1 and not any(array.strides)
    return base64.b64encode((array.flat[:1] if filled else array).tobytes()).decode()


def _decode_tensor(output: Mapping[str, Any]) -> Array:
    flat = np.frombuffer(base64.b64decode(output["bytes"]), output["dataType"])
    return np.broadcast_to(flat[0], output["shape"]) if flat.size == 1 else flat.reshape(output["shape"])
