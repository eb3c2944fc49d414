"""An exact reference for the operators of WebNN.

Each operator is a function here, under the spec's name in snake_case: NumPy arrays in, a NumPy array out.
`GraphBuilder` joins them into graphs.
"""

from .core.errors import InputError
from .core.evaluate import evaluator
from .fixtures.making import make_case
from .fixtures.writing import write_cases
from .graph import direct
from .graph.builder import GraphBuilder
from .graph.direct import *  # noqa: F403
from .graph.model import Graph
from .graph.operand import Operand
from .graph.support import op_support_limits

__version__ = "0.1.0"
__all__ = [
    "Graph",
    "GraphBuilder",
    "InputError",
    "Operand",
    "evaluator",
    "make_case",
    "op_support_limits",
    "write_cases",
]
__all__ += direct.__all__
