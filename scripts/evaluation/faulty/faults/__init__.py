"""The seeded faults. Each breaks the spec in a way that kernels and optimizers are known to."""

from . import (  # noqa: F401 (importing registers their faults)
    activation,
    arithmetic,
    conversion,
    convolution,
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
    shared,
    validation,
)
from .model import FAULTS, Fault

__all__ = ["FAULTS", "Fault"]
