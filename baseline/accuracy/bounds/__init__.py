"""Error bounds: how far a correct backend may be from the reference, element by element.

Each operand carries a *radius*: every correct backend's value lies within it. None means exact, and NaN means
unspecified, which spreads through arithmetic by itself. docs/tolerances.md derives the rules.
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
