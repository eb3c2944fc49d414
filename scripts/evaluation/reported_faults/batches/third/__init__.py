"""The third batch: reported faults that were collected by fixed rules, without looking at the suites."""

from . import convolutions, elementwise, products, reductions, windows
from .collected import batch

__all__ = ["batch", "convolutions", "elementwise", "products", "reductions", "windows"]
