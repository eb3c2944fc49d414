"""4-bit tensors inside a graph, for engines that take them as constants and intermediates only."""

import math
from itertools import product

from ...core.data_types import FLOAT_TYPES, Shape
from ...ops.traits import FOUR_BIT
from ..sketch import Sketch
from ..values import Domain, as_tensor, ordinary
from .registry import quantization, rewrite


def _packed_constant(sketch: Sketch, hint: str, data_type: str, shape: Shape) -> str:
    values = ordinary(sketch.random, data_type, math.prod(shape), Domain())
    return sketch.source(hint, as_tensor(values, data_type, shape), constant=True)


def packed_matrix(sketch: Sketch, float_type: str, data_type: str, shape: Shape, blocks: Shape) -> str:
    scales = ordinary(sketch.random, float_type, math.prod(blocks), Domain(0.05, 0.4))
    return sketch.call(
        "dequantizeLinear",
        input=_packed_constant(sketch, "weights", data_type, shape),
        scale=sketch.source("scale", as_tensor(scales, float_type, blocks), constant=True),
        zeroPoint=_packed_constant(sketch, "zeroPoint", data_type, blocks),
    )


@rewrite("quantizeLinear", (3, 5), list(product(FOUR_BIT, ("nothing", "reshape", "concat", "join"))), FLOAT_TYPES)
def _packed_between(sketch: Sketch, x: str, data_type: str, between: str) -> None:
    """With an odd count, the second operand of a concat starts in the middle of a byte."""
    tensor, zero = sketch.tensors[x], {"int4": -1, "uint4": 7}[data_type]

    def quantized(scale: float) -> str:
        parameters = quantization(sketch, x, tensor.data_type, scale, data_type, zero)
        return sketch.call("quantizeLinear", input=x, **parameters)

    y = quantized(0.5)
    if between == "reshape":
        y = sketch.call("reshape", input=y, newShape=list(tensor.shape[::-1]))
    elif between == "concat":
        y = sketch.call("concat", inputs=[y, quantized(1)], axis=0)
    elif between == "join":
        other = _packed_constant(sketch, "other", data_type, (*tensor.shape[:-1], 3))
        y = sketch.call("concat", inputs=[other, y], axis=tensor.rank - 1)
    sketch.call("dequantizeLinear", input=y, **quantization(sketch, y, tensor.data_type, 0.25, data_type, zero))


@rewrite("dequantizeLinear", (3, 9), list(product(FOUR_BIT, ("tensor", "columns", "blocks"))), FLOAT_TYPES)
def _packed_weights(sketch: Sketch, x: str, data_type: str, scales: str) -> None:
    """How a language model stores a matrix. Engines may round the other operand to 8 bits, which hold -1, 0 and 1."""
    inner, columns = sketch.tensors[x].shape[-1], 5
    blocks = {"tensor": (1, 1), "columns": (1, columns), "blocks": (math.gcd(inner, 3), columns)}[scales]
    weights = packed_matrix(sketch, sketch.tensors[x].data_type, data_type, (inner, columns), blocks)
    sketch.call("matmul", a=sketch.call("sign", input=x), b=weights)


@rewrite("dequantizeLinear", (3, 5), [(data_type,) for data_type in FOUR_BIT], FLOAT_TYPES)
def _packed_embedding(sketch: Sketch, x: str, data_type: str) -> None:
    width, rows = sketch.tensors[x].shape[-1], 7
    table = packed_matrix(sketch, sketch.tensors[x].data_type, data_type, (rows, width), (rows, 1))
    tokens = sketch.random.choices(range(rows), k=sketch.tensors[x].shape[-2])
    indices = sketch.source("indices", as_tensor(tokens, "int32", (len(tokens),)))
    sketch.call("add", a=x, b=sketch.call("gather", input=table, indices=indices))
