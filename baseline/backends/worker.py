"""The runner's end of the protocol. Whatever the backend does costs one case, and then it is restarted."""

import contextlib
import math
import signal
import threading
import time
from typing import Any

import numpy as np

from ..core.errors import InputError, brief
from ..fixtures.json_files import loads
from ..fixtures.writing import dumps
from ..graph.model import CaseGraph
from ..graph.program import Node
from .catalog import Launch
from .process import Process
from .protocol import Reply, ReplyKind, decode_reply, encode_request

DEFAULT_TIMEOUT = 60.0
_START_TIMEOUT = 60.0
_LINE_ALLOWANCE = 1 << 22  # bytes, besides those for the output elements
_BYTES_PER_ELEMENT = 64
_DEATHS = (ReplyKind.CRASH, ReplyKind.TIMEOUT)
_DEATHS_BEFORE_PROBE = 5
_PROBES = [
    CaseGraph({"x": np.ones(2, np.float32)}, frozenset(), [node], ["y"])
    for node in (Node("add", {"a": "x", "b": "x"}, ("y",)), Node("relu", {"input": "x"}, ("y",)))
]


class BackendDown(InputError):
    """The backend cannot start, or dies on everything."""


class Worker:
    def __init__(self, launch: Launch, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.launch, self.timeout = launch, timeout
        self.engine: dict[str, Any] = {}
        self._process: Process | None = None
        self._identifier = self._deaths = 0
        self._closed = False
        self._starting = threading.Lock()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(grace=0 if error_type else 2)

    def run(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        if self._deaths >= _DEATHS_BEFORE_PROBE:
            if all((probe := self._ask(plain)).kind in _DEATHS for plain in _PROBES):
                raise BackendDown(
                    f"stopped early: backend {self.launch.title} died on {self._deaths} cases in a row, "
                    f"and then on a plain add and relu: {probe.message}"
                )
            self._deaths = 0
        reply = self._ask(graph, timeout)
        self._deaths = self._deaths + 1 if reply.kind in _DEATHS else 0
        return reply

    def close(self, grace: float = 0) -> None:
        """May be called from another thread, to interrupt `run`."""
        with self._starting:
            self._closed, process = True, self._process
        if process:
            process.stop(grace)

    def start(self) -> Process:
        with self._starting:
            if self._process:
                return self._process
            if self._closed:
                raise BackendDown("the run has been stopped")
            try:
                process = self._process = Process(self.launch.argv)
            except OSError as error:
                raise BackendDown(f"cannot start {self.launch.argv[0]!r}: {error.strerror}") from None
        if self.launch.announces:
            reply = self._converse(process, b"", _LINE_ALLOWANCE, max(self.timeout, _START_TIMEOUT))
            if reply.kind is not ReplyKind.ENGINE:
                raise BackendDown(f"backend {self.launch.title} cannot start: {reply.message}")
            process.note_descendants()
        return process

    def _ask(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        fresh = self._process is None
        process = self.start()
        self._identifier += 1
        elements = 0
        with contextlib.suppress(TypeError):  # an invalid graph has no outputs to allow for
            elements = sum(math.prod(graph.tensors[name].shape) for name in graph.outputs)
        request = dumps(encode_request(self._identifier, graph)).encode() + b"\n"
        reply = self._converse(
            process, request, _LINE_ALLOWANCE + _BYTES_PER_ELEMENT * elements, timeout or self.timeout
        )
        if fresh and self._process:
            process.note_descendants()
        return reply

    def _converse(self, process: Process, request: bytes, longest: int, timeout: float) -> Reply:
        deadline, starting = time.monotonic() + timeout, not request
        while True:
            line = process.exchange(request, longest, deadline - time.monotonic())
            request = b""
            if line is None or time.monotonic() > deadline + 1:
                return self._lose(process, ReplyKind.TIMEOUT, f"no reply within {timeout:g} s")
            if len(line) >= longest:
                return self._lose(process, ReplyKind.CRASH, f"the reply ran past {longest:,} bytes without ending")
            if not line.endswith(b"\n"):
                half = f" in the middle of a line, {_excerpt(line)}" if line else ""
                return self._lose(process, ReplyKind.CRASH, f"the backend's output ended{half}", grace=1)
            if line.isspace():
                continue
            try:
                message = loads(line)
                if not (
                    isinstance(message, dict) and "id" not in message and message.keys() & {"engine", "unavailable"}
                ):
                    return decode_reply(self._identifier, message)
            except ValueError:
                return self._lose(
                    process, ReplyKind.CRASH, f"the backend wrote a line that is not JSON: {_excerpt(line)}"
                )
            except InputError as error:
                return self._lose(process, ReplyKind.CRASH, str(error))
            if "unavailable" in message:
                process.stop(grace=2)
                raise BackendDown(f"backend {self.launch.title} cannot start: {message['unavailable']}")
            if isinstance(message["engine"], dict):
                self.engine = message["engine"]
            if starting:
                return Reply(ReplyKind.ENGINE)

    def _lose(self, process: Process, kind: ReplyKind, message: str, grace: float = 0) -> Reply:
        status = process.stop(grace)
        self._process = None
        if status is not None:
            message += (
                f"; it was killed by {_signal_name(-status)}" if status < 0 else f"; it exited with status {status}"
            )
        if process.stderr:
            message += f"\nstandard error ends with:\n{process.stderr}"
        return Reply(kind, message)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in signal.Signals.__members__.values() else f"signal {number}"


def _excerpt(line: bytes) -> str:
    return brief(line[:200].decode(errors="replace").strip(), 120)
