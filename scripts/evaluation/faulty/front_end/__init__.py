"""The backend's front end, which implements WebNN's validation steps and shape inference."""

from . import layers, tensors  # noqa: F401 (importing registers their rules)
from .graph import build
from .table import TABLE

__all__ = ["TABLE", "build"]
