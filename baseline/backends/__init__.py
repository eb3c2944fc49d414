"""The backend protocol, and one adapter for each engine.

A Python backend is a class. Its constructor takes the `--set KEY=VALUE` settings as keyword arguments, all strings.
"""

from ..fixtures.case import Case
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..support.errors import Unsupported
from .interface import Backend, Reproducer, Unavailable

__all__ = ["Backend", "Case", "CaseGraph", "Node", "Reproducer", "Unavailable", "Unsupported"]
