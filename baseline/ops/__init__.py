"""The formulas of the operators, one family to a file. Importing this package registers them in `OPERATORS`.

An operator's docstring is its public documentation. Its example is run by a test, and `scripts/write_derived.py`
copies it to the type stubs and the operator reference.
"""

from . import (  # noqa: F401
    activation,
    arithmetic,
    convolution,
    indexing,
    logical,
    matrix,
    movement,
    normalization,
    pooling,
    quantization,
    recurrent,
    reduction,
    resampling,
)
from .registry import OPERATORS, Operator, find_operator

__all__ = ["OPERATORS", "Operator", "find_operator"]
