"""The rewrite patterns, which are test graphs of a few nodes that optimizers fuse, cancel or reorder.

The suite runs each alone, and the fuzzer puts them into longer graphs. A pattern's function name is part of its case
names, so it must not change.
"""

from . import cancellations, epilogues, fusions, packed, padding, pairs, sharing, spelled_out  # noqa: F401
from .registry import REWRITES, Rewrite

__all__ = ["REWRITES", "Rewrite"]
