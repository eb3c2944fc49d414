"""The core suite's sample of what optimizers rewrite: a list of released names, each for a chain or a formula.

A new kind of graph belongs in the rules of `graphs/`. The fuzzer also puts these patterns into longer graphs.
"""

from . import patterns  # noqa: F401
from .registry import REWRITES, Rewrite

__all__ = ["REWRITES", "Rewrite"]
