"""What a Python backend implements."""

from collections.abc import Collection, Mapping
from typing import Any

from ..core.data_types import Array
from ..graph.model import CaseGraph


class Unavailable(Exception):
    """The backend cannot start. The message says what to install or change."""


class Backend:
    """An engine that computes graphs. It lives in a worker process, so it may crash, hang or print."""

    def describe(self) -> Mapping[str, Any]:
        """The engine's "name", "version" and "settings", for reports."""
        return {}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        """The graph's outputs by name. Raise TypeError to refuse an invalid graph, or Unsupported to decline."""
        raise NotImplementedError

    def close(self) -> None:
        """Release whatever the constructor started."""


def check_setting(name: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise Unavailable(f"{name}={value} is not one of {', '.join(choices)}")
    return value
