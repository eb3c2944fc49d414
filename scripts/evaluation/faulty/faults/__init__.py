"""The seeded faults, which imitate typical bugs of kernels, graph optimizers and validation code.

Each is declared by a decorated function, whose docstring describes the wrong behaviour.
"""

from . import (  # noqa: F401 (importing registers their faults)
    activation,
    arithmetic,
    conversion,
    convolution,
    generic,
    graphs,
    indexing,
    logical,
    matrix,
    movement,
    normalization,
    pooling,
    recurrent,
    reduction,
    resampling,
    validation,
)
from .registry import FAULTS, SeededFault

__all__ = ["FAULTS", "SeededFault"]
