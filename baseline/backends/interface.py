"""The base class of Python backends, and helpers for writing one."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..core.data_types import Array
from ..fixtures.case import Case
from ..graph.model import CaseGraph, Graph
from ..support.errors import Unsupported

# A built graph: a function from inputs to outputs, both by name.
Built: TypeAlias = Callable[[Mapping[str, Array]], Mapping[str, Array]]

_MIN_TERMS_FOR_THREADS = 1 << 18  # values summed or compared, as `Graph.terms` counts them


class Unavailable(Exception):
    """Raised by a backend's constructor if its engine cannot start.

    The run then stops with exit status 2, and shows the message, which should say what to install or change.
    """


@dataclass(frozen=True, slots=True)
class Reproducer:
    """A script, a folder of files, or both, that show a failure with only the engine installed.

    Attributes:
        suffix: The script's file extension, such as ".py". It may not be ".json" or ".md".
        text: The script's source, or "" if there are only files.
        files: The contents of further files, by relative path such as "data/input_0.pb".
    """

    suffix: str = ""
    text: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict)


class Backend:
    """The base class of adapters that run WebNN graphs on an engine.

    Define either `run` or `build`. The constructor receives each `--set KEY=VALUE` as a string keyword argument, and
    may raise `Unavailable`. The object lives in a worker process, so a crash or a hang costs only one case.

    Attributes:
        operators: The operators that the engine has, such as ("add", "conv2d"), or None if it implements all of WebNN.
            An engine that lists them is sent no other operator and no invalid graph, and may decline any case.
        extension_types: The data types beyond WebNN's that the engine takes, such as "bfloat16". Graphs with any other
            extension type are reported as unsupported without being sent.
        arithmetic: "wgsl", "tf32", "float16" or "bfloat16", if the engine computes less precisely than the fixtures
            assume. A value that is wrong only by as much as this arithmetic allows gives `differs` instead of `fail`.
    """

    operators: Collection[str] | None = None
    extension_types: Collection[str] = ()
    arithmetic: str = ""

    def describe(self) -> Mapping[str, Any]:
        """Return the engine's "name", "version" and "settings" for reports. Each key is optional.

        Shards of a run are merged only if their descriptions are equal, so leave out what depends on the machine.
        """
        return {}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        """Compute `graph` once. The default calls `build`.

        Args:
            graph: The nodes to run, with a NumPy array in `graph.inputs` for each input and constant. The arrays may be
                read-only. The graph may be invalid, to test that the engine refuses it.

        Returns:
            An array for each name in `graph.outputs`.

        Raises:
            TypeError: The graph is invalid. Any other error, except Unsupported, fails the case.
            Unsupported: The engine lacks something that the graph needs.
        """
        if type(self).build is Backend.build:
            raise NotImplementedError(f"{type(self).__name__} defines neither run nor build")
        return self.build(graph)(graph.runtime_inputs)

    def build(self, graph: CaseGraph) -> Built:
        """Compile `graph` once for all the runs of a case. The default calls `run` for each of them.

        The argument and the errors are those of `run`. The returned function may raise these errors too.

        Returns:
            A function from the inputs that are not constants to the outputs, both as arrays by name.
        """
        return lambda inputs: self.run(graph.with_inputs(inputs))

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        """Return a script or files that show a failure without baseline, to attach to a bug report.

        Args:
            cases: The cases to run, in order and in one process. The last one fails. Any others must run first for it
                to fail.

        Raises:
            Unsupported: The backend has no reproducer for these cases. This is the default.
        """
        raise Unsupported("this backend writes no reproducers")

    def reset(self) -> None:
        """Return the engine to the state of a fresh start. Define it if that is much quicker than a new process.

        Failures are confirmed in a second worker, which is then kept and reset for the next one. If this raises an
        error, or is not defined, the worker is replaced.
        """
        raise Unsupported("this backend cannot be reset")

    def close(self) -> None:
        """Release whatever the constructor started. It is called when the worker exits normally."""


def check_setting(name: str, value: str, choices: Collection[str]) -> str:
    """Return `value`, or raise Unavailable if it is not one of the `choices` for the setting `name`."""
    if value not in choices:
        raise Unavailable(f"{name}={value} is not one of {', '.join(choices)}")
    return value


def benefits_from_threads(graph: Graph) -> bool:
    """Return whether the graph has enough work to be worth the time that starting threads takes."""
    return graph.terms >= _MIN_TERMS_FOR_THREADS


def usable_cores() -> int:
    """Return the number of CPU cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
