"""The interface that a backend implements, the protocol that runs it in a worker process, and the built-in engines.

A backend adapts an engine so that baseline can send it graphs. In Python it is a subclass of `Backend`, whose
constructor takes the `--set KEY=VALUE` settings as keyword arguments, all strings.
"""

from ..fixtures.case import Case
from ..graph.model import CaseGraph
from ..graph.program import Node
from ..support.errors import Unsupported
from .interface import Backend, Reproducer, Unavailable

__all__ = ["Backend", "Case", "CaseGraph", "Node", "Reproducer", "Unavailable", "Unsupported"]
