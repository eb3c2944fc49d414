"""An exact reference for the operators of WebNN.

Each operator is a function here, under the spec's name in snake_case: NumPy arrays in, a NumPy array out.
`GraphBuilder` joins them into graphs. `assert_op` and `assert_graph` check your own results against them.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .core.evaluate import evaluator
from .core.rules import RuleError
from .fixtures.making import make_case
from .fixtures.writing import write_cases
from .graph import direct
from .graph.builder import GraphBuilder
from .graph.direct import *  # noqa: F403
from .graph.model import Graph
from .graph.operand import Operand
from .graph.support import op_support_limits
from .support import errors
from .support.errors import InputError, WeakCheckWarning

if TYPE_CHECKING:
    from .assertions import assert_graph, assert_op
    from .formats.onnx.exporting import to_onnx
    from .formats.onnx.importing import load_onnx

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "GraphBuilder",
    "InputError",
    "Operand",
    "RuleError",
    "WeakCheckWarning",
    "assert_graph",
    "assert_op",
    "evaluator",
    "load_onnx",
    "make_case",
    "op_support_limits",
    "to_onnx",
    "write_cases",
]
__all__ += direct.__all__

_NEEDING_ONNX = {"to_onnx": ".formats.onnx.exporting", "load_onnx": ".formats.onnx.importing"}


def _find_lazily(name: str) -> Any:
    """Import a function that is slow to load at its first use. One that lacks onnx raises an error when called."""
    if name in ("assert_graph", "assert_op"):
        return getattr(import_module(".assertions", __name__), name)
    if name not in _NEEDING_ONNX:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("onnx"):
        return getattr(import_module(_NEEDING_ONNX[name], __name__), name)

    def unavailable(*arguments: Any, **keywords: Any) -> Any:
        raise ModuleNotFoundError(errors.missing_extra(name, "onnx"), name="onnx")

    return unavailable


if not TYPE_CHECKING:  # or a type checker would accept any misspelt operator
    __getattr__ = _find_lazily
