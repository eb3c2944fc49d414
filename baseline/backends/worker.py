"""The runner's end of the protocol. Whatever the backend does costs one case, and then it is restarted."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.data_types import TYPES, Array
from ..fixtures.case import Case
from ..fixtures.json_files import loads
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..support.errors import InputError, brief
from .catalog import Launch, too_old
from .interface import Reproducer
from .process import Process
from .protocol import Reply, ReplyKind, run_until_failure
from .wire import (
    Feature,
    Frame,
    decode_reply,
    graph_request,
    inputs_request,
    onnx_request,
    reproduce_request,
    tail_length,
)

DEFAULT_TIMEOUT = 60.0
_START_TIMEOUT = 60.0
_LINE_ALLOWANCE = 1 << 22  # bytes, besides those for the output elements
_BYTES_PER_ELEMENT = 64
_SLOW_AS_JSON = 1 << 18  # elements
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
        self._accepted: frozenset[str] | None = None  # not known before the first line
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
            if all((probe := self._ask_graph(plain)).kind.is_fatal for plain in _PROBES):
                raise BackendDown(
                    f"stopped early: backend {self.launch.title} died on {self._deaths} cases in a row, "
                    f"and then on a plain add and relu: {probe.message}"
                )
            self._deaths = 0
        # Only a source can bring such a type into a valid graph.
        for data_type in sorted({tensor.data_type for tensor in graph.sources.values()}):
            if TYPES[data_type].is_extension and not self._accepts(data_type):
                return Reply(ReplyKind.UNSUPPORTED, f"the backend does not list the extension type {data_type}")
        reply = self._ask_graph(graph, timeout)
        self._deaths = self._deaths + 1 if reply.kind.is_fatal else 0
        return reply

    def run_all(
        self, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = (), timeout: float | None = None
    ) -> list[Reply]:
        """Run `graph` on its own inputs and then on each of `later_inputs`, up to a run that gives no outputs.

        The graph is built once if the backend accepts "runs". The time limit applies to each run.
        """

        def run_again(inputs: Mapping[str, Array]) -> Reply:
            if not self._accepts(Feature.RUNS):
                return self.run(graph.with_inputs(inputs), timeout)
            return self._send_inputs(inputs, _output_elements(graph), timeout)

        return run_until_failure(self.run(graph, timeout), run_again, later_inputs)

    def reads_onnx(self) -> bool:
        """Return whether the backend can run a user's own ONNX model."""
        return self._accepts(Feature.ONNX)

    def run_onnx(
        self, model: bytes, inputs: Mapping[str, Array], output_elements: int, timeout: float | None = None
    ) -> Reply:
        """Run a serialized ONNX model once, as it is. Tensors of type bool are given and returned as uint8.

        `output_elements` is the total size of the model's outputs, which limits the length of the reply.
        """
        if not self.reads_onnx():
            return Reply(ReplyKind.UNSUPPORTED, "the backend does not read ONNX")
        request = partial(onnx_request, model=model, inputs=inputs, binary=self._accepts(Feature.SAFETENSORS))
        return self._ask(request, output_elements, timeout)

    def run_onnx_all(
        self, model: bytes, runs: Sequence[Mapping[str, Array]], output_elements: int, timeout: float | None = None
    ) -> list[Reply]:
        """Run an ONNX model as `run_onnx` does, on each set of inputs in `runs`, up to a run that gives no outputs.

        The model is loaded once if the backend accepts "onnx-runs". The time limit applies to each run.
        """

        def run_again(inputs: Mapping[str, Array]) -> Reply:
            if not self._accepts(Feature.ONNX_RUNS):
                return self.run_onnx(model, inputs, output_elements, timeout)
            return self._send_inputs(inputs, output_elements, timeout)

        return run_until_failure(self.run_onnx(model, runs[0], output_elements, timeout), run_again, runs[1:])

    def reproducer(self, cases: Sequence[Case]) -> Reproducer | None:
        """The backend's own, for cases that run in order. None if it has none; InputError if it fails to make one."""
        if not self._accepts(Feature.REPRODUCE):
            return None
        graphs = [run.graph for case in cases for run in case.runs()]
        elements = sum(_output_elements(graph) + sum(x.size for x in graph.inputs.values()) for graph in graphs)
        request = partial(reproduce_request, cases=cases)
        reply = self._ask(request, elements, max(self.timeout, DEFAULT_TIMEOUT), answer="reproducer")
        if reply.kind not in (ReplyKind.REPRODUCER, ReplyKind.UNSUPPORTED):
            cause = f"{reply.error_type}: {reply.message}".removeprefix(": ")
            raise InputError(f"backend {self.launch.title} could not write a reproducer: {cause}")
        return reply.reproducer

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
            reply = self._converse(process, (), _LINE_ALLOWANCE, max(self.timeout, _START_TIMEOUT))
            if reply.kind is not ReplyKind.ENGINE:
                raise self._cannot_start(reply.message)
            process.note_descendants()
        return process

    def _cannot_start(self, reason: object) -> BackendDown:
        reason = too_old(self.launch.title) or reason
        return BackendDown(f"backend {self.launch.title} cannot start: {reason}")

    def _accepts(self, feature: str) -> bool:
        if self._accepted is None:
            self.start()
        if self._accepted is None:  # the `engine` line is optional, so only a reply shows that none is coming
            self._ask_graph(_PROBES[0])
        return feature in (self._accepted or ())

    def _takes_binary(self, arrays: Iterable[Array]) -> bool:
        if self._accepted is None and sum(array.size for array in arrays) < _SLOW_AS_JSON:
            return False
        return self._accepts(Feature.SAFETENSORS)

    def _ask_graph(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        request = partial(graph_request, graph=graph, binary=self._takes_binary(graph.inputs.values()))
        return self._ask(request, _output_elements(graph), timeout)

    def _send_inputs(self, inputs: Mapping[str, Array], elements: int, timeout: float | None) -> Reply:
        request = partial(inputs_request, inputs=inputs, binary=self._accepts(Feature.SAFETENSORS))
        return self._ask(request, elements, timeout)

    def _ask(
        self, request: Callable[[int], Frame], elements: int, timeout: float | None = None, answer: str = "outputs"
    ) -> Reply:
        fresh = self._process is None
        process = self.start()
        self._identifier += 1
        longest = _LINE_ALLOWANCE + _BYTES_PER_ELEMENT * elements
        reply = self._converse(process, request(self._identifier), longest, timeout or self.timeout, answer)
        self._accepted = self._accepted or frozenset()
        if fresh and self._process:
            process.note_descendants()
        return reply

    def _converse(
        self, process: Process, request: Sequence[bytes], longest: int, timeout: float, answer: str = "outputs"
    ) -> Reply:
        deadline, starting = time.monotonic() + timeout, not request
        lose = partial(self._lose, process)
        while True:
            line = process.exchange(request, longest, deadline - time.monotonic())
            request = ()
            if line is None or time.monotonic() > deadline + 1:
                return lose(ReplyKind.TIMEOUT, f"no reply within {timeout:g} s")
            if len(line) >= longest:
                return lose(ReplyKind.CRASH, f"the reply ran past {longest:,} bytes without ending")
            if not line.endswith(b"\n"):
                half = f" in the middle of a line, {_excerpt(line)}" if line else ""
                return lose(ReplyKind.CRASH, f"the backend's output ended{half}", grace=1)
            if line.isspace():
                continue
            try:
                message = loads(line)
                if not _is_announcement(message):
                    return self._complete(process, message, longest, deadline, answer)
            except ValueError:
                return lose(ReplyKind.CRASH, f"the backend wrote a line that is not JSON: {_excerpt(line)}")
            except InputError as error:
                return lose(ReplyKind.CRASH, str(error))
            if "unavailable" in message:
                process.stop(grace=2)
                raise self._cannot_start(message["unavailable"])
            if isinstance(message["engine"], dict):
                self.engine = message["engine"]
            accepted = message.get("accepts")
            self._accepted = frozenset(map(str, accepted if isinstance(accepted, list) else ()))
            if starting:
                return Reply(ReplyKind.ENGINE)

    def _complete(self, process: Process, message: Any, longest: int, deadline: float, answer: str) -> Reply:
        """The reply that a line begins."""
        if (length := tail_length(message)) > longest:
            raise InputError(f"the reply announces {length:,} bytes of tensors, above the limit of {longest:,}")
        tail = process.read(length, deadline - time.monotonic()) if length else b""
        if tail is None:
            return self._lose(process, ReplyKind.TIMEOUT, f"the reply's {length:,} bytes of tensors came too late")
        if len(tail) < length:
            problem = f"the backend's output ended after {len(tail):,} of {length:,} bytes of tensors"
            return self._lose(process, ReplyKind.CRASH, problem, grace=1)
        return decode_reply(self._identifier, message, tail, answer)

    def _lose(self, process: Process, kind: ReplyKind, message: str, grace: float = 0) -> Reply:
        status = process.stop(grace)
        self._process = None
        if status is not None:
            message += f"; {_describe_exit(status)}"
        if process.cause:  # on the first line, by which crashes are grouped
            message += f": {process.cause}"
        if process.stderr:
            message += f"\nstandard error ends with:\n{process.stderr}"
        return Reply(kind, message)


def _is_announcement(message: Any) -> bool:
    return isinstance(message, dict) and "id" not in message and bool(message.keys() & {"engine", "unavailable"})


def _output_elements(graph: CaseGraph) -> int:
    with contextlib.suppress(TypeError):
        return sum(math.prod(graph.tensors[name].shape) for name in graph.outputs)
    return 0  # an invalid graph has none


def _describe_exit(status: int) -> str:
    if status < 0:
        return f"it was killed by {_signal_name(-status)}"
    return f"it exited with status {hex(status) if status > 255 else status}"  # such as Windows's 0xc0000005


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in signal.Signals.__members__.values() else f"signal {number}"


def _excerpt(line: bytes) -> str:
    return brief(line[:200].decode(errors="replace").strip(), 120)
