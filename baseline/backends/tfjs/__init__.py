"""The backends `tfjs-cpu` and `tfjs-wasm`, which run graphs with TensorFlow.js in Node.js.

`web` has the backends that run it in a browser. The .mjs modules that translate operators serve both.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

from ...support.errors import InputError
from ..npm import ENGINES
from ..process import python_module

__all__ = ["NODE_PACKAGES", "command", "find_node", "find_packages"]

NODE_PACKAGES = ("@tensorflow/tfjs-core", "@tensorflow/tfjs-backend-cpu", "@tensorflow/tfjs-backend-wasm")


def find_node() -> str:
    """Return the path of Node.js, or raise InputError if it is not on PATH."""
    if node := shutil.which("node"):
        return node
    raise InputError("TensorFlow.js needs Node.js, which is not on PATH. Install it, then run: baseline install tfjs")


def find_packages(setting: str = "") -> Path:
    """Return the node_modules folder that holds the packages for Node.js, or raise InputError."""
    ENGINES["tfjs"].find(setting, NODE_PACKAGES)
    return ENGINES["tfjs"].modules(setting)


def command(kind: str, settings: Mapping[str, str]) -> list[str]:
    """Return the worker's command line for "cpu" or "wasm". Raise InputError without Node.js or TensorFlow.js."""
    for key in settings:
        if key != "modules":
            raise InputError(f"backend tfjs-{kind} has no setting {key!r}; the settings are: modules")
    node, modules = find_node(), str(find_packages(settings.get("modules", "")))
    return list(python_module("baseline.backends.tfjs.relay", node, kind, modules))
