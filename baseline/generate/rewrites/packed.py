"""Test graphs with 4-bit intermediate tensors, for engines that refuse 4-bit inputs and outputs."""

import math
from functools import partial
from itertools import product

from ...core.data_types import FLOAT_TYPES, Shape
from ...ops.traits import FOUR_BIT
from ..quantization import Quantization
from ..sketch import Sketch
from ..values import Domain, as_tensor
from .registry import rewrite


def packed_matrix(sketch: Sketch, float_type: str, data_type: str, shape: Shape, blocks: Shape) -> str:
    """Add a constant 4-bit matrix, and return it dequantized. `blocks` is the shape of its scales and zero points."""
    scales = sketch.random_array(float_type, blocks, Domain(0.05, 0.4))
    weights = sketch.source("weights", sketch.random_array(data_type, shape), constant=True)
    return Quantization(scales, sketch.random_array(data_type, blocks)).dequantize(sketch, weights)


@rewrite("quantizeLinear", (3, 5), product(FOUR_BIT, ("nothing", "reshape", "concat", "join")), FLOAT_TYPES)
def _packed_between(sketch: Sketch, x: str, data_type: str, between: str) -> None:
    """Quantize to 4 bits, move the data, and dequantize. A concat's second operand starts in the middle of a byte."""
    tensor, zero = sketch.tensors[x], {"int4": -1, "uint4": 7}[data_type]
    parameters = partial(Quantization.of, zero_point=zero, integer_type=data_type, float_type=tensor.data_type)
    y = parameters(0.5).quantize(sketch, x)
    if between == "reshape":
        y = sketch.call("reshape", input=y, newShape=list(tensor.shape[::-1]))
    elif between == "concat":
        y = sketch.call("concat", inputs=[y, parameters(1).quantize(sketch, x)], axis=0)
    elif between == "join":
        other = sketch.source("other", sketch.random_array(data_type, (*tensor.shape[:-1], 3)), constant=True)
        y = sketch.call("concat", inputs=[other, y], axis=tensor.rank - 1)
    parameters(0.25).dequantize(sketch, y)


@rewrite("dequantizeLinear", (3, 9), product(FOUR_BIT, ("tensor", "columns", "blocks")), FLOAT_TYPES)
def _packed_weights(sketch: Sketch, x: str, data_type: str, scales: str) -> None:
    """Add a product with 4-bit weights. The activations are -1, 0 and 1, which an engine may safely round to 8 bits."""
    inner, columns = sketch.shape(x)[-1], 5
    blocks = {"tensor": (1, 1), "columns": (1, columns), "blocks": (math.gcd(inner, 3), columns)}[scales]
    weights = packed_matrix(sketch, sketch.tensors[x].data_type, data_type, (inner, columns), blocks)
    sketch.call("matmul", a=sketch.call("sign", input=x), b=weights)


@rewrite("dequantizeLinear", (3, 5), FOUR_BIT, FLOAT_TYPES)
def _packed_embedding(sketch: Sketch, x: str, data_type: str) -> None:
    width, rows = sketch.shape(x)[-1], 7
    table = packed_matrix(sketch, sketch.tensors[x].data_type, data_type, (rows, width), (rows, 1))
    tokens = sketch.random.choices(range(rows), k=sketch.shape(x)[-2])
    indices = sketch.source("indices", as_tensor(tokens, "int32", (len(tokens),)))
    sketch.call("add", a=x, b=sketch.call("gather", input=table, indices=indices))
