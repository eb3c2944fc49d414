"""An exact reference for the operators of WebNN.

Each operator is a function here, under the spec's name in snake_case: NumPy arrays in, a NumPy array out.
`GraphBuilder` joins them into graphs.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .core.evaluate import evaluator
from .fixtures.making import make_case
from .fixtures.writing import write_cases
from .graph import direct
from .graph.builder import GraphBuilder
from .graph.direct import *  # noqa: F403
from .graph.model import Graph
from .graph.operand import Operand
from .graph.support import op_support_limits
from .support import errors
from .support.errors import InputError

if TYPE_CHECKING:
    from .formats.onnx.exporting import to_onnx
    from .formats.onnx.importing import load_onnx

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "GraphBuilder",
    "InputError",
    "Operand",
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
    """Import `load_onnx` or `to_onnx` at first use. Without the optional onnx package, calling them raises an error."""
    if name not in _NEEDING_ONNX:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if find_spec("onnx"):
        return getattr(import_module(_NEEDING_ONNX[name], __name__), name)

    def unavailable(*arguments: Any, **keywords: Any) -> Any:
        raise ModuleNotFoundError(errors.missing_extra(name, "onnx"), name="onnx")

    return unavailable


if not TYPE_CHECKING:  # or a type checker would accept any misspelt operator
    __getattr__ = _find_lazily
