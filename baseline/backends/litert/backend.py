"""Running a translated graph in LiteRT."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from ...core.data_types import Array
from ...core.errors import Unsupported
from ...graph.model import CaseGraph
from ..interface import Backend, check_setting
from .engine import interpret, serialize
from .model import Model
from .translate import translate

DEFAULT_XNNPACK = "on"

# LiteRT has one kind of error. These are the ways in which its kernels announce a limit on data type or rank.
_ANNOUNCED_LIMIT = re.compile(
    "|".join(
        [
            r"not (currently |yet )?supported|unsupported|(does not|doesn't) support",
            r"only supports?\b|only .* supported",
            r"type (==|!=) kTfLite|is_supported_type|type is \w+, requires",
            r"NumDimensions\(\S+\) <= |dims <= \S*Max",
        ]
    ),
    re.IGNORECASE,
)

# These builtins refuse a data type without saying why. With one of the listed types, that would be a fault.
_SILENT_REFUSAL = re.compile(r"Node number (\d+) \((MIRROR_PAD|SUM|MEAN|REDUCE_\w+)\) failed to (prepare|invoke)")
_SILENT_KERNEL_TYPES = ("float32", "int32", "int64", "int8", "uint8", "bool")


def uses_xnnpack(setting: str) -> bool:
    return check_setting("xnnpack", setting, ("on", "off")) == "on"


class LiteRT(Backend):
    def __init__(self, xnnpack: str = DEFAULT_XNNPACK) -> None:
        self._settings = {"xnnpack": xnnpack}
        self._xnnpack = uses_xnnpack(xnnpack)

    def describe(self) -> Mapping[str, Any]:
        return {"name": "LiteRT", "version": version("ai-edge-litert"), "settings": self._settings}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        model = translate(graph)
        content = serialize(model.tensors, model.steps, list(model.feeds), list(model.outputs.values()))
        try:
            return interpret(content, model.feeds, model.outputs, self._xnnpack)
        except (RuntimeError, ValueError) as error:
            _decline_if_limit(str(error), model)
            if "failed to delegate" in str(error):
                _decline_if_no_fallback(content, model)
                # Errors are grouped by their first line, and the engine's names each node.
                raise RuntimeError(f"XNNPACK claims a node, then fails to delegate it\n{error}") from None
            raise


def _decline_if_no_fallback(content: bytes, model: Model) -> None:
    """XNNPACK's refusal is a fault only where the builtin kernels could have run the graph."""
    try:
        interpret(content, model.feeds, model.outputs, xnnpack=False)
    except (RuntimeError, ValueError) as error:
        _decline_if_limit(str(error), model)


def _decline_if_limit(message: str, model: Model) -> None:
    if _ANNOUNCED_LIMIT.search(message):
        raise Unsupported(message) from None
    if refusal := _SILENT_REFUSAL.match(message):
        data_type = model.tensors[model.steps[int(refusal[1])].inputs[0]]["type"]
        if data_type not in _SILENT_KERNEL_TYPES:
            raise Unsupported(f"{refusal[2]} has no {data_type} kernel: {message}") from None
