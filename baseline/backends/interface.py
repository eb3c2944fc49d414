"""What a Python backend implements."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..core.data_types import Array
from ..fixtures.case import Case
from ..graph.model import CaseGraph, Graph
from ..support.errors import Unsupported

Built: TypeAlias = Callable[[Mapping[str, Array]], Mapping[str, Array]]  # from inputs to outputs, both by name

_WORTH_THREADS = 1 << 18  # terms


class Unavailable(Exception):
    """The backend cannot start. The message says what to install or change."""


@dataclass(frozen=True, slots=True)
class Reproducer:
    """What shows a failure with nothing but the engine: a script, a folder of files, or both."""

    suffix: str = ""  # the script's, such as ".py"
    text: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)  # by relative path, such as "data/input_0.pb"


class Backend:
    """An engine that computes graphs. It lives in a worker process, so it may crash, hang or print.

    Define `run` or `build`. In both, raise TypeError to refuse an invalid graph, or Unsupported to decline.
    """

    extension_types: Collection[str] = ()  # graphs with any other data type that WebNN lacks are kept away

    def describe(self) -> Mapping[str, Any]:
        """The engine's "name", "version" and "settings", for reports."""
        return {}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        """The graph's outputs by name."""
        if type(self).build is Backend.build:
            raise NotImplementedError(f"{type(self).__name__} defines neither run nor build")
        return self.build(graph)(runtime_inputs(graph))

    def build(self, graph: CaseGraph) -> Built:
        """A function that is called for each run of the case, with the inputs that are not constants."""
        return lambda inputs: self.run(graph.with_inputs(inputs))

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """It runs the cases in order, in one process. The last is the one that fails."""
        raise Unsupported("this backend writes no reproducers")

    def close(self) -> None:
        """Release whatever the constructor started."""


def runtime_inputs(graph: CaseGraph) -> dict[str, Array]:
    return {name: array for name, array in graph.inputs.items() if name not in graph.constants}


def check_setting(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise Unavailable(f"{name}={value} is not one of {', '.join(choices)}")
    return value


def deserves_threads(graph: Graph) -> bool:
    """On a small graph, starting threads takes longer than the work, which an engine would not divide anyway."""
    return graph.terms >= _WORTH_THREADS


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
