"""Running a translated graph in LiteRT."""

import contextlib
import functools
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from ai_edge_litert.schema_py_generated import TensorType

from ...core.data_types import Array
from ...fixtures.case import Case
from ...graph.model import CaseGraph
from ...ops.traits import FOUR_BIT
from ...support.errors import Unsupported
from ..interface import Backend, Built, Reproducer, check_setting, deserves_threads, usable_cores
from ..script_parts import script
from .engine import load
from .model import Model
from .reproducer import PREAMBLE, build_source
from .translate import translate

# LiteRT has one kind of error. These are the ways in which its kernels announce a limit on data type or rank.
_ANNOUNCED_LIMIT = re.compile(
    "|".join(
        [
            r"not (currently |yet )?supported|unsupported|(does not|doesn't) support",
            r"only supports?\b|only .* supported",
            r"type (==|!=) kTfLite|is_supported_type|Cannot set tensor.*INT4|type is \w+, requires",
            r"NumDimensions\(\S+\) <= |dims <= \S*Max",
        ]
    ),
    re.IGNORECASE,
)

# These builtins refuse a data type without saying why. With one of the listed types, that would be a fault.
_SILENT_REFUSAL = re.compile(r"Node number (\d+) \((MIRROR_PAD|SUM|MEAN|REDUCE_\w+)\) failed to (prepare|invoke)")
_SILENT_KERNEL_TYPES = ("float32", "int32", "int64", "int8", "uint8", "bool")


class LiteRT(Backend):
    extension_types = FOUR_BIT if hasattr(TensorType, "UINT4") else ()  # before that, the binding took neither

    def __init__(self, xnnpack: str = "on") -> None:
        self._settings = {"xnnpack": check_setting("xnnpack", xnnpack, ("on", "off"))}
        self._xnnpack = xnnpack == "on"

    def describe(self) -> Mapping[str, Any]:
        return {"name": "LiteRT", "version": version("ai-edge-litert"), "settings": self._settings}

    def build(self, graph: CaseGraph) -> Built:
        model = translate(graph)
        parts = model.tensors, model.operations, model.feeds, model.outputs
        loaded = functools.cache(lambda xnnpack: load(*parts, xnnpack, _threads(graph)))

        def attempt(inputs: Mapping[str, Array], xnnpack: bool) -> Mapping[str, Array]:
            try:
                return dict(loaded(xnnpack)(inputs))
            except (RuntimeError, ValueError) as error:
                _decline_if_limit(str(error), model)
                raise

        def run(inputs: Mapping[str, Array]) -> Mapping[str, Array]:
            try:
                return attempt(inputs, self._xnnpack)
            except (RuntimeError, ValueError) as error:
                if "failed to delegate" not in str(error):
                    raise
                with contextlib.suppress(RuntimeError, ValueError):
                    attempt(inputs, xnnpack=False)  # it is a fault only if the builtin kernels do not decline too
                # Errors are grouped by their first line, and the engine's names each node.
                raise RuntimeError(f"XNNPACK claims a node, then fails to delegate it\n{error}") from None

        return run

    def reproducer(self, cases: Sequence[Case]) -> Reproducer:
        return script(cases, PREAMBLE, lambda graph: build_source(translate(graph), self._xnnpack, _threads(graph)))


def _threads(graph: CaseGraph) -> int:
    """The engine itself never chooses more than one; applications give it the cores."""
    return usable_cores() if deserves_threads(graph) else 1


def _decline_if_limit(message: str, model: Model) -> None:
    if _ANNOUNCED_LIMIT.search(message):
        raise Unsupported(message) from None
    if refusal := _SILENT_REFUSAL.match(message):
        data_type = model.tensors[model.operations[int(refusal[1])].inputs[0]]["type"]
        if data_type not in _SILENT_KERNEL_TYPES:
            raise Unsupported(f"{refusal[2]} has no {data_type} kernel: {message}") from None
