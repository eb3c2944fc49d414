"""Error bounds: how far each element of a correct backend's result may be from the reference's.

Each operand has a *radius*, an array that holds this distance for each element. A radius of None means that the whole
operand is exact. NaN marks an *unspecified* element, for which any value is right, and propagates through arithmetic.
Each operator has a *rule* that computes its output's radius. docs/tolerances.md explains the rules.
"""

from . import (  # noqa: F401 (importing registers their rules)
    discrete,
    functions,
    movement,
    normalization,
    products,
    quantization,
    recurrent,
    sampling,
    sums,
)
from .rules import RULES
from .tracker import Tracker

__all__ = ["RULES", "Tracker"]
