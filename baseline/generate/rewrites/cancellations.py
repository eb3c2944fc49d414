"""Test graphs whose nodes cancel each other, or only seem to an optimizer to do so."""

import math
from itertools import product
from typing import Any

from ...core.data_types import FLOAT_TYPES
from ..contexts.noops import noop_arguments
from ..quantization import Quantization
from ..shapes import factorization
from ..sketch import Sketch
from ..values import as_tensor
from .registry import BOX, constant, drawn, rewrite


def _casts(sketch: Sketch, x: str, *data_types: str) -> None:
    for data_type in data_types:
        x = sketch.call("cast", input=x, dataType=data_type)


for _source, _values, _chains in (
    ("float32", "large", ["float16 float32", "int32 float32", "int8 float32", "float16 int32", "int64 float16"]),
    ("float16", "large", ["int32 float16", "float32 float16", "int8 float32"]),
    ("int32", "wide", ["int8 int32", "uint8 int32", "uint8 float32", "int64 int32", "uint32 int64", "float32 int32"]),
    ("int64", "wide", ["int32 int64"]),
    ("int8", "ordinary", ["uint8 int32", "uint32 float32"]),
):
    rewrite("cast", BOX, [tuple(chain.split()) for chain in _chains], [_source], _values)(_casts)


@rewrite("transpose", BOX, product(("inverse", "same", "other"), ("nothing", "relu", "softmax", "reduceSum", "add")))
def _two_transposes(sketch: Sketch, x: str, second: str, between: str) -> None:
    axes = list(range(sketch.tensors[x].rank))
    order = axes[1:] + axes[:1]
    y = sketch.call("transpose", input=x, permutation=order)
    if between == "add":
        y = sketch.call("add", a=y, b=constant(sketch, y, sketch.shape(y)[-1:]))
    elif between != "nothing":
        options: dict[str, dict[str, Any]] = {
            "softmax": {"axis": 0},
            "reduceSum": {"axes": [0], "keepDimensions": True},
        }
        y = sketch.call(between, input=y, **options.get(between, {}))
    orders = {"inverse": axes[-1:] + axes[:-1], "same": order, "other": axes[:-2] + axes[-2:][::-1]}
    sketch.call("transpose", input=y, permutation=orders[second])


@rewrite("transpose", (3, 3, 3), ["same", "other"])
def _two_transposes_of_a_cube(sketch: Sketch, x: str, second: str) -> None:
    """Add two transposes of equal sizes, which restore the shape whether or not they cancel."""
    _two_transposes(sketch, x, second, "nothing")


@rewrite("reshape", BOX, ["back", "around", "twice", "size-one"])
def _reshaped(sketch: Sketch, x: str, how: str) -> None:
    shape = list(sketch.shape(x))
    if how == "size-one":  # this transpose moves an axis of size 1, and another
        x = sketch.call("reshape", input=x, newShape=[math.prod(shape[:-1]), 1, shape[-1]])
    elif how != "back":
        x = sketch.call("reshape", input=x, newShape=list(factorization(sketch.random, math.prod(shape), 2)))
    if how != "twice":
        x = sketch.call("transpose", input=x)
    sketch.call("reshape", input=x, newShape=shape if how != "twice" else shape[::-1])


@rewrite("matmul", (2, 2, 3, 3), product(("matrix", "batch", "both", "rotated"), ("a", "b")))
def _transposed_product(sketch: Sketch, x: str, permutation: str, side: str) -> None:
    axes = list(range(sketch.tensors[x].rank))
    batch, matrix = axes[:-2], axes[-2:]
    orders = {"matrix": batch + matrix[::-1], "batch": batch[::-1] + matrix, "both": batch[::-1] + matrix[::-1]}
    y = sketch.call("transpose", input=x, permutation=orders.get(permutation, axes[1:] + axes[:1]))
    drawn(sketch, "matmul", y, swap=side == "b")


@rewrite("quantizeLinear", BOX, product(("int8", "uint8"), ("same", "other", "again", "relu")), FLOAT_TYPES, "large")
def _quantized(sketch: Sketch, x: str, data_type: str, then: str) -> None:
    floats, zero = sketch.tensors[x].data_type, 9 if data_type == "int8" else 131
    first = Quantization.of(0.5, zero, data_type, floats)
    if then == "other":
        y = Quantization.of(0.25, zero - 4, data_type, floats).dequantize(sketch, first.quantize(sketch, x))
    else:
        y = first.round_trip(sketch, x)
    if then == "relu":
        y = sketch.call("relu", input=y)
    if then in ("again", "relu"):
        Quantization.of(0.37, zero + 20, data_type, floats).quantize(sketch, y)


@rewrite("mul", BOX, product(("add", "sub", "mul", "div"), repeat=2), ("float32", "int32"))
def _two_constants(sketch: Sketch, x: str, *operators: str) -> None:
    for operator in operators:
        x = sketch.call(operator, a=x, b=constant(sketch, x))


@rewrite("add", BOX, [("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("pow", 1), ("mul", 0)])
def _neutral_that_broadcasts(sketch: Sketch, x: str, operator: str, value: int) -> None:
    """Add arithmetic with a constant 0 or 1 that cannot be removed, because it enlarges the shape."""
    tensor = sketch.tensors[x]
    neutral = sketch.source("neutral", as_tensor([value] * 2, tensor.data_type, (2,) + (1,) * tensor.rank), True)
    sketch.call("neg", input=sketch.call(operator, a=x, b=neutral))


@rewrite("abs", BOX, ["square-root", "exp-log", "neg-relu", "neg-max"])
def _nearly_inverse(sketch: Sketch, x: str, pair: str) -> None:
    if pair == "square-root":
        sketch.call("sqrt", input=sketch.call("mul", a=x, b=x))
    elif pair == "exp-log":
        sketch.call("log", input=sketch.call("exp", input=x))
    else:
        sketch.call("relu" if pair == "neg-relu" else "reduceMax", input=sketch.call("neg", input=x))


@rewrite("split", (4, 6), [0, 1])
def _split_and_rejoined(sketch: Sketch, x: str, axis: int) -> None:
    sketch.call("split", input=x, splits=2, axis=sketch.tensors[x].rank - 1)
    parts = sketch.nodes[-1].outputs
    sketch.call("concat", inputs=list(parts[:: -1 if axis else 1]), axis=sketch.tensors[x].rank - 1 if axis else 0)


@rewrite("where", BOX, ["greater", "equal"])
def _negated_condition(sketch: Sketch, x: str, comparison: str) -> None:
    condition = sketch.call("logicalNot", a=drawn(sketch, comparison, x, broadcast="same"))
    sketch.call("where", condition=condition, trueValue=x, falseValue=constant(sketch, x))


@rewrite("reshape", (2, 6), ["reshape", "transpose"])
def _shape_restored(sketch: Sketch, x: str, first: str) -> None:
    shape = list(sketch.shape(x))
    if first == "reshape":
        sketch.call("transpose", input=sketch.call("reshape", input=x, newShape=shape[::-1]))
    else:
        sketch.call("reshape", input=sketch.call("transpose", input=x), newShape=shape)


@rewrite("slice", (3, 4), product(("pad", "slice"), ("shifted", "aligned")))
def _padded_and_cut(sketch: Sketch, x: str, first: str, alignment: str) -> None:
    """Add a pad and a slice that restore the shape. They restore the values only if the padding is what is cut."""
    shape, shift = list(sketch.shape(x)), int(alignment == "shifted")
    none, one = [0] * len(shape), [0] * (len(shape) - 1) + [1]
    if first == "pad":
        y = sketch.call("pad", input=x, beginningPadding=one, endingPadding=one, value=0.5)
        sketch.call("slice", input=y, starts=none if shift else one, sizes=shape)
    else:
        y = sketch.call("slice", input=x, starts=none if shift else one, sizes=[*shape[:-1], shape[-1] - 1])
        sketch.call("pad", input=y, beginningPadding=one, endingPadding=none)


@rewrite("div", (3, 4), [("div", "mul"), ("mul", "div"), ("max", "min"), ("sub", "add")], ("float32", "int32"))
def _undone(sketch: Sketch, x: str, *operators: str) -> None:
    """Apply a constant with an operator and then with its inverse. They do not cancel where one rounds or clips."""
    same = constant(sketch, x)
    for operator in operators:
        x = sketch.call(operator, a=x, b=same)


@rewrite("logicalNot", (3, 4), ["logicalNot", "logicalAnd", "logicalOr", "cast"], ["uint8"], "zeros")
def _truth_kept(sketch: Sketch, x: str, second: str) -> None:
    """Add logical nodes that look like an identity, but turn every non-zero input into 1."""
    if second == "cast":
        sketch.call("cast", input=sketch.call("logicalAnd", a=x, b=constant(sketch, x)), dataType="float32")
    elif second == "logicalNot":
        sketch.call(second, a=sketch.call(second, a=x))
    else:
        sketch.call("identity", input=sketch.call(second, a=x, b=x))


@rewrite("identity", (3, 4), product(("relu", "neg"), ("identity", "clamp", "cast", "reshape", "reverse")), FLOAT_TYPES)
def _then_nothing(sketch: Sketch, x: str, first: str, second: str) -> None:
    """Add a node and then a no-op. An optimizer that removes the no-op must make the first node the output."""
    sketch.call(second, input=sketch.call(first, input=x), **noop_arguments(second, sketch.tensors[x]))


@rewrite("greater", (3, 4), product(("greater", "isInfinite"), ("slice", "transpose", "concat", "cast", "add")))
def _truth_as_a_number(sketch: Sketch, x: str, first: str, second: str) -> None:
    """Feed a comparison's result to a numeric operator. Engines may hold it as a boolean, which that refuses."""
    y = drawn(sketch, first, x, broadcast="same")
    drawn(sketch, second, y, **({"dataType": "float32"} if second == "cast" else {}))


@rewrite("cast", (3, 4), ["equal", "sub"])
def _cast_meets_its_value(sketch: Sketch, x: str, operator: str) -> None:
    """Compare a cast to float16 with its rounded value. An engine that computes in float32 must still round."""
    rounded = sketch.call("cast", input=x, dataType="float16")
    sketch.call(operator, a=rounded, b=sketch.source("rounded", sketch.values[rounded]))


_TRUTH_READERS = ("logicalNot", "logicalAnd", "logicalOr", "logicalXor", "where")


@rewrite("cast", (4, 7), product(("int32", "int64", "int8", "uint8"), _TRUTH_READERS), values="landmarks")
def _cast_to_a_truth(sketch: Sketch, x: str, through: str, reader: str) -> None:
    """Cast floats to integers, and read those as truth values. A fraction below 1 must become false."""
    y = sketch.call("abs", input=x) if through == "uint8" else x
    for data_type in dict.fromkeys((through, "uint8")):
        y = sketch.call("cast", input=y, dataType=data_type)
    _read_as_truth(sketch, y, x, reader)


@rewrite("cast", (3, 4), _TRUTH_READERS, ["int32", "int64"])
def _narrowed_to_a_truth(sketch: Sketch, x: str, reader: str) -> None:
    """Cast integers to uint8, and read those as truth values. A multiple of 256 must become false."""
    y = sketch.call("mul", a=x, b=constant(sketch, x, integers=(128, 128)))
    _read_as_truth(sketch, sketch.call("cast", input=y, dataType="uint8"), x, reader)


def _read_as_truth(sketch: Sketch, truth: str, x: str, reader: str) -> None:
    if reader == "where":
        sketch.call(reader, condition=truth, trueValue=x, falseValue=constant(sketch, x))
    else:
        drawn(sketch, reader, truth, broadcast="same", swap=False)
