"""The backend `reference`, which runs graphs with baseline's own operators."""

from collections.abc import Mapping
from typing import Any

from .. import __version__
from ..core import evaluate
from ..core.data_types import EXTENSION_TYPES, Array
from ..graph.model import CaseGraph
from .interface import Backend, check_setting


class Reference(Backend):
    """A backend that gives the exact reference results. Its setting `evaluator` is `grid` (fast) or `loop`."""

    extension_types = EXTENSION_TYPES

    def __init__(self, evaluator: str = "grid") -> None:
        self._evaluator: Any = check_setting("evaluator", evaluator, evaluate.EVALUATORS)

    def describe(self) -> Mapping[str, Any]:
        return {"name": "baseline", "version": __version__, "settings": {"evaluator": self._evaluator}}

    def run(self, graph: CaseGraph) -> Mapping[str, Array]:
        with evaluate.evaluator(self._evaluator):
            return graph.reference_outputs()
