"""The core suite's patterns that are neither a chain nor a formula of the graphs suite.

A step sees only the value before it, and these read an earlier one again. Most also need data that the rules do not
draw, such as 4-bit integers or fractions below 1.
"""

import math
from functools import partial

import numpy as np

from ...ops import OPERATORS
from ..expressions import Value, concat
from ..graphs.steps import drawn
from ..quantization import Quantization, packed_matrix
from ..shapes import factorization
from ..values import Domain, as_tensor
from .steps import acting, constant


def reshaped(how: str, x: Value) -> Value:
    """Add reshapes and a transpose that end in the input's shape or its reverse, but do not cancel."""
    y = x
    if how == "size-one":  # the transpose then moves an axis of size 1, and another
        y = x.reshape(-1, 1, x.shape[-1])
    elif how != "back":
        y = x.reshape(*factorization(x.builder.sketch.random, math.prod(x.shape), 2))
    return y.reshape(*x.shape[::-1]) if how == "twice" else y.call("transpose").reshape(*x.shape)


def unit_axis_then(where: str, removal: str, along: str, x: Value) -> Value:
    """Insert an axis of size 1, remove it, and apply a constant, which an optimizer may move to a wrong axis."""
    axis = {"front": 0, "middle": x.rank - 1, "end": x.rank}[where]
    y = x.reshape(*x.shape[:axis], 1, *x.shape[axis:])
    if removal == "other-axis":
        y = y.reduce("Max", int(axis == 0))
    else:
        y = y.reshape(*x.shape) if removal == "reshape" else y.call(removal, axes=[axis])
    operand = constant(x, (x.shape[-2], 1) if along == "rows" else x.shape[-1:])
    return y * operand if removal == "reduceSum" else y + operand


def split_and_rejoined(same_axis: int, x: Value) -> Value:
    """Split the last axis, and join the parts along it in reverse, or else along the first axis."""
    parts = x.split(2, x.rank - 1)
    return concat(parts[::-1], x.rank - 1) if same_axis else concat(parts, 0)


def undone(first: str, second: str, x: Value) -> Value:
    """Apply a constant with an operator and then with its inverse. They do not cancel where one rounds or clips."""
    same = x.builder.source("constant", constant(x))
    return x.call(first, b=same).call(second, b=same)


def both_orders(operator: str, x: Value) -> Value:
    """Add two nodes that differ only in the order of their operands, and so must not be merged."""
    y = x.builder.source("constant", constant(x, x.shape))
    _of_two(operator, x, y)
    return _of_two(operator, y, x)


def _of_two(operator: str, a: Value, b: Value) -> Value:
    return concat([a, b], 0) if operator == "concat" else a.call(operator, **{OPERATORS[operator].operands[1]: b})


def two_views(view: str, operator: str, x: Value) -> Value:
    """Give a binary operator two views of one buffer that differ only in their offsets."""
    half = max(x.shape[0] // 2, 1)
    a, b = x.split(2) if view == "split" else (x.part(0, start, half) for start in (0, x.shape[0] // 2))
    if view == "reshaped":
        a, b = (part.reshape(1, *part.shape) for part in (a, b))
    elif view == "scalar" and operator not in ("concat", "matmul"):
        b = x.call("slice", starts=x.along("n", half - 1), sizes=[1] * x.rank).reshape()
    elif view == "scalar":  # these take no scalar, so they get the same view twice
        a = b
    return _of_two(operator, *((b, a) if operator == "concat" else (a, b)))


def cast_meets_its_value(operator: str, x: Value) -> Value:
    """Compare a cast to float16 with its rounded value. An engine that computes in float32 must still round."""
    rounded = x.call("cast", dataType="float16")
    return rounded.call(operator, b=x.builder.source("rounded", x.builder.sketch.values[rounded.name], constant=False))


def negated_condition(comparison: str, x: Value) -> Value:
    """Choose by a negated comparison, which an optimizer turns into a choice with swapped branches."""
    return _read_as_truth("where", drawn(comparison, broadcast="same")(x).call("logicalNot"), x)


def cast_to_a_truth(through: str, reader: str, x: Value) -> Value:
    """Cast floats to integers, and read those as truth values. A fraction below 1 must become false."""
    y = x.call("abs") if through == "uint8" else x.call("cast", dataType=through)
    return _read_as_truth(reader, y.call("cast", dataType="uint8"), x)


def narrowed_to_a_truth(reader: str, x: Value) -> Value:
    """Cast integers to uint8, and read those as truth values. A multiple of 256 must become false."""
    factor = x.builder.sketch.random_array(x.tensor.data_type, (), Domain(integers=(128, 128)))
    return _read_as_truth(reader, (x * factor).call("cast", dataType="uint8"), x)


def _read_as_truth(reader: str, truth: Value, x: Value) -> Value:
    if reader == "where":
        return x.call(reader, condition=truth, falseValue=constant(x))
    return drawn(reader, broadcast="same", swap=False)(truth)


def quantized_weights_moved(operator: str, scales: str, x: Value) -> Value:
    """Move dequantized weights. An optimizer that moves the integers must keep their type and scale axis."""
    builder, sketch = x.builder, x.builder.sketch
    blocks = x.along("n", x.shape[0] if scales == "rows" else 1, 1)
    weights = builder.source("weights", sketch.random_array("int8", x.shape))
    parameters = Quantization(constant(x, blocks, 0.01, 0.09), np.zeros(blocks, np.int8))
    y = acting(operator)(builder.value(parameters.dequantize(sketch, weights.name)))
    if y.shape != x.shape:
        x = builder.source("other", sketch.random_array(x.tensor.data_type, y.shape), constant=False)
    return x * y


def packed_between(data_type: str, between: str, x: Value) -> Value:
    """Quantize to 4 bits, move the data, and dequantize. A concat's second operand starts in the middle of a byte."""
    builder, sketch, zero = x.builder, x.builder.sketch, {"int4": -1, "uint4": 7}[data_type]
    parameters = partial(Quantization.of, zero_point=zero, integer_type=data_type, float_type=x.tensor.data_type)
    y = builder.value(parameters(0.5).quantize(sketch, x.name))
    if between == "reshape":
        y = y.reshape(*x.shape[::-1])
    elif between == "concat":
        y = concat([y, builder.value(parameters(1).quantize(sketch, x.name))], 0)
    elif between == "join":
        y = concat([builder.source("other", sketch.random_array(data_type, (*x.shape[:-1], 3))), y], x.rank - 1)
    return builder.value(parameters(0.25).dequantize(sketch, y.name))


def packed_weights(data_type: str, scales: str, x: Value) -> Value:
    """Add a product with 4-bit weights. The activations are -1, 0 and 1, which an engine may safely round to 8 bits."""
    inner, columns = x.shape[-1], 5
    blocks = {"tensor": (1, 1), "columns": (1, columns), "blocks": (math.gcd(inner, 3), columns)}[scales]
    weights = packed_matrix(x.builder.sketch, x.tensor.data_type, data_type, (inner, columns), blocks)
    return x.call("sign") @ x.builder.value(weights)


def packed_embedding(data_type: str, x: Value) -> Value:
    """Look up rows of a 4-bit table, and add them to the input."""
    builder, rows, (count, width) = x.builder, 7, x.shape[-2:]
    table = builder.value(packed_matrix(builder.sketch, x.tensor.data_type, data_type, (rows, width), (rows, 1)))
    tokens = as_tensor(builder.sketch.random.choices(range(rows), k=count), "int32", (count,))
    return x + table.call("gather", indices=builder.source("indices", tokens, constant=False))
