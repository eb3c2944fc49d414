"""Faults reported in TVM."""

from baseline.graph.operand import Operand

from ...registry import Emulated
from ...reproducer import ReproducerBuilder, ramp
from .collected import batch


@batch(
    "apache/tvm#18601",
    Emulated(lambda node: node.result(outputPadding=None)),
    "convTranspose2d",
    lambda node: any(node["outputPadding"]) and node.raw["outputSizes"] is None,
)
def output_padding_ignored(g: ReproducerBuilder) -> Operand:
    """`convTranspose2d` ignores `outputPadding`."""
    x, weights = g.feed(ramp(1, 1, 2, 2)), g.constant(ramp(1, 1, 2, 2))
    return g.conv_transpose2d(x, weights, strides=[2, 2], output_padding=[1, 1])
