"""Short graphs that optimizers rewrite. The suite runs each alone; the fuzzer splices them into longer graphs."""

from . import cancellations, epilogues, fusions, packed, padding, pairs, sharing, spelled_out  # noqa: F401
from .registry import REWRITES, Rewrite

__all__ = ["REWRITES", "Rewrite"]
