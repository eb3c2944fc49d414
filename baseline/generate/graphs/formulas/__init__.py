"""The subgraphs that real optimizers match and replace, written as formulas.

They follow the rules of ONNX Runtime, OpenVINO, XNNPACK, PyTorch's Inductor and onnxscript that WebNN can express and
that need more than a chain of two or three operators. Case names hold a formula's name and count its nodes, so a
released formula must not change.
"""

from . import activations, algebra, attention, layers, movement, normalizations  # noqa: F401
from .registry import FORMULAS, Formula

__all__ = ["FORMULAS", "Formula"]
