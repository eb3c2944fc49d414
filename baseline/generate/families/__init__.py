"""How to call each operator: its `Family` and its `Settings`. Importing this package fills the tables of both."""

from ..draw import FAMILIES
from ..settings import SETTINGS
from . import (  # noqa: F401
    broadcasting,
    conversion,
    convolution,
    dense,
    elementwise,
    indexing,
    movement,
    pooling,
    reduction,
    sampling,
)

__all__ = ["FAMILIES", "SETTINGS"]
