"""TensorFlow.js on Node, with its cpu or wasm backend."""

from collections.abc import Mapping

from ...support.errors import InputError
from ..process import python_module
from .packages import find_node, find_packages

__all__ = ["command"]


def command(kind: str, settings: Mapping[str, str]) -> list[str]:
    """The Node program that speaks the line protocol, behind the gate that declines invalid graphs."""
    for key in settings:
        if key != "modules":
            raise InputError(f"backend tfjs-{kind} has no setting {key!r}; the settings are: modules")
    node, modules = find_node(), str(find_packages(settings.get("modules", "")))
    return list(python_module("baseline.backends.tfjs.gate", node, kind, modules))
