"""The `Family` of every operator, which says how to call it. Importing this package fills `FAMILIES`."""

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
