"""The backends `tfjs-cpu` and `tfjs-wasm`, which run graphs with TensorFlow.js in Node.js."""

from collections.abc import Mapping

from ...support.errors import InputError
from ..process import python_module
from .packages import find_node, find_packages

__all__ = ["command"]


def command(kind: str, settings: Mapping[str, str]) -> list[str]:
    """Return the worker's command line for "cpu" or "wasm". Raise InputError without Node.js or TensorFlow.js."""
    for key in settings:
        if key != "modules":
            raise InputError(f"backend tfjs-{kind} has no setting {key!r}; the settings are: modules")
    node, modules = find_node(), str(find_packages(settings.get("modules", "")))
    return list(python_module("baseline.backends.tfjs.relay", node, kind, modules))
