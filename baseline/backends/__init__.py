"""The backend protocol, and one adapter for each engine.

A Python backend is a class. Its constructor takes the `--set KEY=VALUE` settings as keyword arguments, all strings.
"""

from ..core.errors import Unsupported
from ..graph.model import CaseGraph
from ..graph.program import Node
from .interface import Backend, Unavailable

__all__ = ["Backend", "CaseGraph", "Node", "Unavailable", "Unsupported"]
