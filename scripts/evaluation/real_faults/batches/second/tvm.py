"""Reports against TVM."""

from baseline.graph.operand import Operand

from ...fault import Emulated
from ...witness import Witness, ramp
from .collected import batch


@batch(
    "apache/tvm#18601",
    Emulated(lambda site: site.result(outputPadding=None)),
    "convTranspose2d",
    lambda site: any(site["outputPadding"]) and site.node["outputSizes"] is None,
)
def output_padding_ignored(w: Witness) -> Operand:
    """`convTranspose2d` ignores `outputPadding`"""
    x, weights = w.feed(ramp(1, 1, 2, 2)), w.constant(ramp(1, 1, 2, 2))
    return w.conv_transpose2d(x, weights, strides=[2, 2], output_padding=[1, 1])
