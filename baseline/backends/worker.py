"""Running a backend in a child process, so that a crash or a hang costs only one case."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..accuracy.arithmetics import ARITHMETICS
from ..core.data_types import EXTENSION_TYPES, TYPES, Array
from ..fixtures import fields
from ..fixtures.case import Case
from ..fixtures.json_files import loads
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..ops import find_operator
from ..support.chunks import Chunks
from ..support.errors import InputError, brief
from .catalog import Launch, outdated_package_message
from .interface import Reproducer
from .interpreter import explain_failed_start
from .process import Process
from .protocol import Reply, ReplyKind, run_until_failure
from .stderr_tail import StderrTail
from .wire import (
    Feature,
    Frame,
    decode_reply,
    frame,
    graph_request,
    inputs_request,
    onnx_request,
    reproduce_request,
    tail_length,
)

DEFAULT_TIMEOUT = 60.0
EXIT_GRACE = 2.0  # seconds in which a backend may exit by itself
_START_TIMEOUT = 60.0
_RESET_TIMEOUT = 15.0
_BASE_REPLY_BYTES = 1 << 22  # a reply may be this long, plus _BYTES_PER_ELEMENT for each output element
_BYTES_PER_ELEMENT = 64
_MIN_ELEMENTS_TO_PROBE = 1 << 18  # below this, sending JSON is quicker than asking whether binary is accepted
_MAX_CRASHES_IN_A_ROW = 5
_OUTPUT_ENDED = "the backend's output ended"
_ANNOUNCEMENT_KEYS = frozenset({"engine", "operators", "arithmetic", "unavailable"})
# Trivial graphs, sent to learn whether a backend answers at all.
_PROBES = [
    CaseGraph({"x": np.ones(2, np.float32)}, frozenset(), [node], ["y"])
    for node in (Node("add", {"a": "x", "b": "x"}, ("y",)), Node("relu", {"input": "x"}, ("y",)))
]


class BackendDown(InputError):
    """Raised when a backend cannot start, or crashes even on trivial graphs, so that the run must stop."""


class Worker:
    """A client of one backend process, which it starts when needed and restarts after a crash or a time-out.

    Failures of the backend come back as replies. Only BackendDown is raised. `timeout` is the default limit for one
    request, in seconds. `engine` holds the backend's description of itself once it has started, and `declared` the
    operators that it lists, or None.
    """

    def __init__(self, launch: Launch, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.launch, self.timeout = launch, timeout
        self.engine: dict[str, Any] = {}
        self.declared: frozenset[str] | None = None
        self._arithmetic = ""
        self._last_answered: CaseGraph | None = None
        self._features: frozenset[str] | None = None  # None until the backend has written a line
        self._process: Process | None = None
        self._identifier = self._crashes_in_a_row = 0
        self._closed = False
        self._awaits_fork = False  # whether the process is a fork server whose child has exited
        self._start_lock = threading.Lock()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(grace=0 if error_type else EXIT_GRACE)

    @property
    def operators(self) -> frozenset[str] | None:
        """The operators that may be sent: those that both --only and the backend allow, or None for all."""
        if self.declared is None:
            return self.launch.only or None
        return self.declared & self.launch.only if self.launch.only else self.declared

    def await_engine_line(self) -> bool:
        """Start the backend, and return whether it is known what its `engine` line says, or that it writes none.

        The line is optional, so for a program that is silent at first, only the first reply settles this.
        """
        process = self.start()
        with contextlib.suppress(ValueError):  # any other output is left for the first request to find
            if self._features is None and _is_announcement(loads(process.first_line())):
                self._exchange(process, (), _BASE_REPLY_BYTES, self.timeout, "engine")
                process.record_descendants()
        return self._features is not None

    def run(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        """Build and run `graph` once, and return the reply. An operator outside `operators` is declined unsent."""
        if declined := self._decline_operators(graph):
            return declined
        if self._crashes_in_a_row >= _MAX_CRASHES_IN_A_ROW:
            probes = [simple for simple in _PROBES if not self._decline_operators(simple)]
            probes = probes or ([self._last_answered] if self._last_answered else _PROBES)
            if all((probe := self._send_graph(simple)).kind.is_fatal for simple in probes):
                tried = " and ".join(simple.operator_names[0] for simple in probes)
                raise BackendDown(
                    f"stopped early: backend {self.launch.title} crashed or hung on {self._crashes_in_a_row} cases "
                    f"in a row, and then on a trivial {tried}: {probe.message}"
                )
            self._crashes_in_a_row = 0
        # In a valid graph, an extension type can come only from an input, a constant or a cast to a float.
        for data_type in sorted({tensor.data_type for tensor in graph.sources.values()} | graph.extension_floats):
            if TYPES[data_type].is_extension and not self._accepts(data_type):
                return Reply(ReplyKind.UNSUPPORTED, f"the backend does not list the extension type {data_type}")
        reply = self._send_graph(graph, timeout)
        self._crashes_in_a_row = self._crashes_in_a_row + 1 if reply.kind.is_fatal else 0
        if self.operators is not None and reply.kind is ReplyKind.OUTPUTS and len(graph.nodes) == 1:
            self._last_answered = graph
        return self._decline_operators(graph) or reply  # the `engine` line may have come only now

    def _decline_operators(self, graph: CaseGraph) -> Reply | None:
        """Return the reply for a graph with an operator that may not be sent, or None if it has none."""
        allowed = self.operators
        if allowed is None or allowed.issuperset(graph.operator_names):
            return None
        return Reply(ReplyKind.UNSUPPORTED, "the graph has an operator that the backend or --only does not list")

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
        self, model: Chunks, inputs: Mapping[str, Array], output_elements: int, timeout: float | None = None
    ) -> Reply:
        """Run a serialized ONNX model once, as it is. Tensors of type bool are given and returned as uint8.

        `output_elements` is the total size of the model's outputs, which limits the length of the reply.
        """
        if not self.reads_onnx():
            return Reply(ReplyKind.UNSUPPORTED, "the backend does not read ONNX")
        request = partial(onnx_request, model=model, inputs=inputs, binary=self._accepts(Feature.SAFETENSORS))
        return self._send(request, output_elements, timeout)

    def run_onnx_all(
        self, model: Chunks, runs: Sequence[Mapping[str, Array]], output_elements: int, timeout: float | None = None
    ) -> list[Reply]:
        """Run a serialized ONNX model on each set of inputs in `runs`, up to a run that gives no outputs.

        The model is loaded once if the backend accepts "onnx-runs". The time limit applies to each run.
        """

        def run_again(inputs: Mapping[str, Array]) -> Reply:
            if not self._accepts(Feature.ONNX_RUNS):
                return self.run_onnx(model, inputs, output_elements, timeout)
            return self._send_inputs(inputs, output_elements, timeout)

        return run_until_failure(self.run_onnx(model, runs[0], output_elements, timeout), run_again, runs[1:])

    def reproducer(self, cases: Sequence[Case]) -> Reproducer | None:
        """Return the backend's reproducer for cases that run in order, or None if it offers none.

        Raises InputError if the backend fails while it writes one.
        """
        if not self._accepts(Feature.REPRODUCE):
            return None
        graphs = [run.graph for case in cases for run in case.runs()]
        elements = sum(_output_elements(graph) + sum(x.size for x in graph.inputs.values()) for graph in graphs)
        request = partial(reproduce_request, cases=cases)
        reply = self._send(request, elements, max(self.timeout, DEFAULT_TIMEOUT), success_key="reproducer")
        if reply.kind not in (ReplyKind.REPRODUCER, ReplyKind.UNSUPPORTED):
            cause = f"{reply.error_type}: {reply.message}".removeprefix(": ")
            raise InputError(f"backend {self.launch.title} could not write a reproducer: {cause}")
        return reply.reproducer

    def reset(self, grace: float = 0) -> None:
        """Make the next request find an engine that has run nothing. If the backend can, it keeps its process.

        Otherwise the process is stopped, and has `grace` seconds to exit.
        """
        self._crashes_in_a_row, process = 0, self._process
        if process is None or self._awaits_fork:
            return
        if Feature.RESET in (self._features or ()):
            with contextlib.suppress(BackendDown):  # the next start reports it
                if self._request_reset(process, _RESET_TIMEOUT).kind is ReplyKind.ENGINE or self._awaits_fork:
                    return
        self._process = None
        process.stop(grace)

    def _request_reset(self, process: Process, timeout: float) -> Reply:
        self._identifier += 1
        request = frame({"id": self._identifier, Feature.RESET: True}).chunks
        return self._exchange(process, request, _BASE_REPLY_BYTES, timeout, "engine")

    def close(self, grace: float = 0) -> None:
        """Stop the backend, giving it `grace` seconds to exit. Another thread may call this to interrupt `run`."""
        with self._start_lock:
            self._closed, process = True, self._process
        if process:
            process.stop(grace)

    def start(self) -> Process:
        """Start the backend unless it is running, and return its process. Raise BackendDown if it cannot start."""
        timeout = max(self.timeout, _START_TIMEOUT)
        if self._awaits_fork and (server := self._process):
            self._awaits_fork = False
            if self._request_reset(server, timeout).kind is not ReplyKind.ENGINE:
                self._process, self._awaits_fork = None, False
                server.stop()
        with self._start_lock:
            if self._process:
                return self._process
            if self._closed:
                raise BackendDown("the run has been stopped")
            try:
                process = self._process = Process(self.launch.argv)
            except OSError as error:
                raise BackendDown(f"cannot start {self.launch.argv[0]!r}: {error.strerror}") from None
        if self.launch.announces:
            reply = self._exchange(process, (), _BASE_REPLY_BYTES, timeout, "engine")
            if reply.kind is not ReplyKind.ENGINE:
                raise self._cannot_start(reply.message)
            process.record_descendants()
        return process

    def _cannot_start(self, reason: object) -> BackendDown:
        if python := self.launch.python:
            where = f"backend {self.launch.title} cannot start in --python {brief(python, 200)}"
            return BackendDown(f"{where}: {explain_failed_start(str(reason))}")
        reason = outdated_package_message(self.launch.title) or reason
        return BackendDown(f"backend {self.launch.title} cannot start: {reason}")

    @property
    def extension_types(self) -> frozenset[str]:
        """The extension types that the backend has listed so far."""
        return frozenset(EXTENSION_TYPES).intersection(self._features or ())

    def _accepts(self, feature: str) -> bool:
        """Return whether the backend lists a protocol feature or an extension type. This may start it."""
        if self._features is None and not self.await_engine_line():
            self._send_graph(_PROBES[0])
        return feature in (self._features or ())

    def _accepts_binary(self, arrays: Iterable[Array]) -> bool:
        if self._features is None and sum(array.size for array in arrays) < _MIN_ELEMENTS_TO_PROBE:
            return False
        return self._accepts(Feature.SAFETENSORS)

    def _send_graph(self, graph: CaseGraph, timeout: float | None = None) -> Reply:
        request = partial(graph_request, graph=graph, binary=self._accepts_binary(graph.inputs.values()))
        return self._send(request, _output_elements(graph), timeout)

    def _send_inputs(self, inputs: Mapping[str, Array], elements: int, timeout: float | None) -> Reply:
        request = partial(inputs_request, inputs=inputs, binary=self._accepts(Feature.SAFETENSORS))
        return self._send(request, elements, timeout)

    def _send(
        self, request: Callable[[int], Frame], elements: int, timeout: float | None = None, success_key: str = "outputs"
    ) -> Reply:
        """Send the request that `request` encodes for a new id. `elements` sets the limit on the reply's length."""
        is_new_process = self._process is None
        process = self.start()
        self._identifier += 1
        max_bytes = _BASE_REPLY_BYTES + _BYTES_PER_ELEMENT * elements
        reply = self._exchange(
            process, request(self._identifier).chunks, max_bytes, timeout or self.timeout, success_key
        )
        self._features = self._features or frozenset()
        if is_new_process and self._process:
            process.record_descendants()
        return replace(reply, arithmetic=self._arithmetic) if self._arithmetic else reply

    def _exchange(
        self, process: Process, request: Chunks, max_bytes: int, timeout: float, success_key: str = "outputs"
    ) -> Reply:
        """Write a request and read its reply. If `success_key` is "engine", that is the backend's `engine` line."""
        deadline = time.monotonic() + timeout
        abort = partial(self._abort, process)
        while True:
            line = process.exchange(request, max_bytes, deadline - time.monotonic())
            request = ()
            if line is None or time.monotonic() > deadline + 1:
                return abort(ReplyKind.TIMEOUT, f"no reply within {timeout:g} s")
            if len(line) >= max_bytes:
                return abort(ReplyKind.CRASH, f"the reply ran past {max_bytes:,} bytes without ending")
            if not line.endswith(b"\n"):
                half = f" in the middle of a line, {_excerpt(line)}" if line else ""
                return abort(ReplyKind.CRASH, _OUTPUT_ENDED + half, grace=1)
            if line.isspace():
                continue
            try:
                message = loads(line)
                if not _is_announcement(message):
                    return self._read_reply(process, message, max_bytes, deadline, success_key)
            except ValueError:
                return abort(ReplyKind.CRASH, f"the backend wrote a line that is not JSON: {_excerpt(line)}")
            except InputError as error:
                return abort(ReplyKind.CRASH, str(error))
            if "unavailable" in message:
                process.stop(grace=2)
                raise self._cannot_start(message["unavailable"])
            if isinstance(message.get("engine"), dict):
                self.engine = message["engine"]
            self.declared = self._read_operators(message.get("operators", self.engine.get("operators")))
            self._arithmetic = self._read_arithmetic(message.get("arithmetic", self.engine.get("arithmetic")))
            features = message.get("accepts")
            self._features = frozenset(map(str, features if isinstance(features, list) else ()))
            if success_key == "engine":
                return Reply(ReplyKind.ENGINE)

    def _read_operators(self, names: Any) -> frozenset[str] | None:
        """Return the operators that an `engine` line lists. Raise BackendDown if the list is unusable."""
        if names is None:
            return None
        if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
            raise self._cannot_start(f'"operators" must be a list of one or more names, not {brief(names)}')
        try:
            return frozenset(find_operator(name).name for name in names)
        except InputError as error:
            raise self._cannot_start(f'its "operators" list an {error}') from None

    def _read_arithmetic(self, name: Any) -> str:
        """Return the arithmetic that an `engine` line names, and add it to `engine`. Raise BackendDown if unknown."""
        if name is None or name == "":
            return ""
        if not isinstance(name, str) or name not in ARITHMETICS:
            raise self._cannot_start(f'"arithmetic" must be one of {", ".join(ARITHMETICS)}, not {brief(name)}')
        self.engine["arithmetic"] = name
        return name

    def _read_reply(self, process: Process, message: Any, max_bytes: int, deadline: float, success_key: str) -> Reply:
        """Read the binary tensors that follow the parsed line `message`, and decode the whole reply."""
        if isinstance(message, dict) and list(message) == ["exited"] and Feature.RESET in (self._features or ()):
            status = fields.field(message, "exited", int)
            self._awaits_fork = True
            return _fatal_reply(ReplyKind.CRASH, _OUTPUT_ENDED, status, process.take_stderr())
        if (length := tail_length(message)) > max_bytes:
            raise InputError(f"the reply announces {length:,} bytes of tensors, above the limit of {max_bytes:,}")
        tail = process.read(length, deadline - time.monotonic()) if length else b""
        if tail is None:
            return self._abort(process, ReplyKind.TIMEOUT, f"the reply's {length:,} bytes of tensors came too late")
        if len(tail) < length:
            problem = f"the backend's output ended after {len(tail):,} of {length:,} bytes of tensors"
            return self._abort(process, ReplyKind.CRASH, problem, grace=1)
        return decode_reply(self._identifier, message, tail, success_key)

    def _abort(self, process: Process, kind: ReplyKind, message: str, grace: float = 0) -> Reply:
        """Stop the process, and return a crash or time-out reply with its exit status and standard error."""
        status = process.stop(grace)
        self._process = None
        return _fatal_reply(kind, message, status, process.stderr)


def _fatal_reply(kind: ReplyKind, message: str, status: int | None, stderr: StderrTail) -> Reply:
    """Return a crash or time-out reply, with the exit status, if there is one, and the end of standard error."""
    if status is not None:
        message += f"; {_describe_exit(status)}"
    if stderr.cause:  # it goes on the message's first line, by which crashes are grouped
        message += f": {stderr.cause}"
    if stderr.end:
        message += f"\nstandard error ends with:\n{stderr.end}"
    return Reply(kind, message)


def _is_announcement(message: Any) -> bool:
    return isinstance(message, dict) and "id" not in message and not _ANNOUNCEMENT_KEYS.isdisjoint(message)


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
