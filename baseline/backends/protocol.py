"""A backend's reply to a request, and calling a Python backend in this process to get one."""

import enum
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.data_types import DATA_TYPES, Array, data_type_of
from ..graph.model import CaseGraph
from ..support.errors import Unsupported
from .interface import Backend, Built, Reproducer


class ReplyKind(enum.Enum):
    """The ways in which a request to a backend can end."""

    OUTPUTS = enum.auto()
    UNSUPPORTED = enum.auto()  # the backend declined the request
    ERROR = enum.auto()  # the backend reported an error, and is still running
    MALFORMED = enum.auto()  # an output in the reply is not a valid tensor
    CRASH = enum.auto()  # the backend exited, or broke the protocol
    TIMEOUT = enum.auto()
    ENGINE = enum.auto()  # the backend has started, and described its engine
    REPRODUCER = enum.auto()

    @property
    def is_fatal(self) -> bool:
        """Whether the backend's process is gone after such a reply, so that the next request starts a new one."""
        return self in (ReplyKind.CRASH, ReplyKind.TIMEOUT)


@dataclass(frozen=True, slots=True)
class Reply:
    """The result of one request to a backend. Its `kind` says which of the other fields are set."""

    kind: ReplyKind
    message: str = ""
    error_type: str = ""  # the name of the engine's error, such as "TypeError" or "NotSupportedError"
    outputs: Mapping[str, Array] = field(default_factory=dict)
    reproducer: Reproducer | None = None
    arithmetic: str = ""  # the one that the backend names, if any
    # For an ONNX model on an accelerator, the op type of each node that ran on the CPU instead. None if not known.
    fallback: tuple[str, ...] | None = None


class Session:
    """A graph or ONNX model that is built on its first run, and can then run again on other inputs."""

    def __init__(self, build: Callable[[], Built], inputs: Mapping[str, Array]) -> None:
        self._build, self._inputs = functools.cache(build), inputs

    def run(self, inputs: Mapping[str, Array] | None = None) -> Reply:
        """Run once and return the reply. An input that is not given has the value that the constructor got."""
        return reply_of(lambda: outputs_reply(self._build()({**self._inputs, **(inputs or {})})))


def graph_session(backend: Any, graph: CaseGraph) -> Session:
    """Return a session for `graph`. `backend` is a Backend, any other object with `run`, or a function of a graph."""
    if isinstance(backend, Backend):  # in any other class, a method named `build` could mean anything
        return Session(lambda: backend.build(graph), graph.runtime_inputs)
    run = getattr(backend, "run", backend)
    return Session(lambda: lambda inputs: run(graph.with_inputs(inputs)), graph.runtime_inputs)


def reply_of(action: Callable[[], Reply]) -> Reply:
    """Return the reply that `action` returns, or the reply that reports the exception it raises."""
    try:
        return action()
    except Unsupported as error:
        return Reply(ReplyKind.UNSUPPORTED, str(error))
    except Exception as error:
        return Reply(ReplyKind.ERROR, str(error), "TypeError" if isinstance(error, TypeError) else type(error).__name__)


def outputs_reply(given: Mapping[str, Any]) -> Reply:
    """Return a reply with copies of a backend's outputs, or an error if one has a data type that WebNN lacks."""
    outputs = {name: np.asarray(array).copy() for name, array in given.items()}  # the next run may reuse the buffers
    for name, array in outputs.items():
        if data_type_of(array) not in DATA_TYPES:
            message = f"output {name!r} has data type {array.dtype}, which WebNN lacks"
            return Reply(ReplyKind.ERROR, message, "DataError")
    fallback = getattr(given, "fallback", None)  # an OnnxEngine returns PlacedOutputs
    return Reply(ReplyKind.OUTPUTS, outputs=outputs, fallback=None if fallback is None else tuple(fallback))


def call(backend: Any, graph: CaseGraph) -> Reply:
    """Run `graph` once on a Python backend in this process, and return the reply."""
    return graph_session(backend, graph).run()


def call_all(backend: Any, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = ()) -> list[Reply]:
    """Build `graph` once in this process, run it on its own inputs and then on `later_inputs`, and return the replies.

    The runs stop after the first that gives no outputs.
    """
    session = graph_session(backend, graph)
    return run_until_failure(session.run(), session.run, later_inputs)


def run_until_failure(
    first: Reply, run_again: Callable[[Mapping[str, Array]], Reply], later_inputs: Sequence[Mapping[str, Array]]
) -> list[Reply]:
    """Return `first`, then the reply of `run_again` for each of `later_inputs`, up to a reply that has no outputs."""
    replies = [first]
    for inputs in later_inputs:
        if replies[-1].kind is not ReplyKind.OUTPUTS:
            break
        replies.append(run_again(inputs))
    return replies
