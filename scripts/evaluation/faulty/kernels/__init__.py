"""The correct kernels, with one module for each family of operators."""

from ..call import KERNELS
from . import elementwise, indexing, movement, products, recurrent, reduction, resampling, windows  # noqa: F401

__all__ = ["KERNELS"]
