"""What comes of asking a backend, and asking a Python backend in this process."""

import enum
import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.data_types import DATA_TYPES, Array, data_type_of
from ..graph.model import CaseGraph
from ..support.errors import Unsupported
from .interface import Backend, Built, Reproducer, fed_inputs, rebuilding


class ReplyKind(enum.Enum):
    OUTPUTS = enum.auto()
    UNSUPPORTED = enum.auto()
    ERROR = enum.auto()
    MALFORMED = enum.auto()  # outputs that are not tensors
    CRASH = enum.auto()
    TIMEOUT = enum.auto()
    ENGINE = enum.auto()  # the line with which a backend announces itself
    REPRODUCER = enum.auto()

    @property
    def is_fatal(self) -> bool:
        """Whether it cost the worker its life."""
        return self in (ReplyKind.CRASH, ReplyKind.TIMEOUT)


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of a request."""

    kind: ReplyKind
    message: str = ""
    error_type: str = ""
    outputs: Mapping[str, Array] = field(default_factory=dict)
    reproducer: Reproducer | None = None


class Session:
    """One case's runs. `backend` is a Backend, any other object with `run`, or a function of the graph."""

    def __init__(self, backend: Any, graph: CaseGraph) -> None:
        self._backend, self._graph = backend, graph

    @functools.cached_property
    def _built(self) -> Built:
        if isinstance(self._backend, Backend):  # another class's `build` may mean anything
            return self._backend.build(self._graph)
        return rebuilding(getattr(self._backend, "run", self._backend), self._graph)

    def run(self, inputs: Mapping[str, Array] | None = None) -> Reply:
        """By default on the graph's own inputs."""
        return answered(lambda: outputs_reply(self._built({**fed_inputs(self._graph), **(inputs or {})})))


def answered(attempt: Callable[[], Reply]) -> Reply:
    try:
        return attempt()
    except Unsupported as error:
        return Reply(ReplyKind.UNSUPPORTED, str(error))
    except Exception as error:
        return Reply(ReplyKind.ERROR, str(error), "TypeError" if isinstance(error, TypeError) else type(error).__name__)


def outputs_reply(given: Mapping[str, Any]) -> Reply:
    outputs = {name: np.asarray(array).copy() for name, array in given.items()}  # the next run may reuse the buffers
    for name, array in outputs.items():
        if data_type_of(array) not in DATA_TYPES:
            message = f"output {name!r} has data type {array.dtype}, which WebNN lacks"
            return Reply(ReplyKind.ERROR, message, "DataError")
    return Reply(ReplyKind.OUTPUTS, outputs=outputs)


def call(backend: Any, graph: CaseGraph) -> Reply:
    return Session(backend, graph).run()


def call_all(backend: Any, graph: CaseGraph, later_inputs: Sequence[Mapping[str, Array]] = ()) -> list[Reply]:
    """A reply for each run, up to the first that gives no outputs."""
    session = Session(backend, graph)
    return until_failure(session.run(), session.run, later_inputs)


def until_failure(
    first: Reply, again: Callable[[Mapping[str, Array]], Reply], later_inputs: Sequence[Mapping[str, Array]]
) -> list[Reply]:
    replies = [first]
    for inputs in later_inputs:
        if replies[-1].kind is not ReplyKind.OUTPUTS:
            break
        replies.append(again(inputs))
    return replies
