"""How to call each operator. Importing this package fills `FAMILIES`."""

from ..draw import FAMILIES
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

__all__ = ["FAMILIES"]
