"""Reports taken as they came, after the suites were finished and without a look at them."""

from . import convolutions, elementwise, products, reductions, windows
from .collected import batch

__all__ = ["batch", "convolutions", "elementwise", "products", "reductions", "windows"]
