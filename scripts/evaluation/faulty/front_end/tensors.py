"""Rules for element-wise operators, reductions, movement and indexing. Without a rule, output is like input."""

import math

from ..arrays import cast_number
from .check import LARGEST_TENSOR_COUNT, Check, Outputs, resized, rule


@rule("add sub mul div max min pow prelu")
def arithmetic(op: Check) -> Outputs:
    return op.output(op.broadcast(*(operand.shape for operand in op.arguments.values())))


@rule("equal notEqual greater greaterOrEqual lesser lesserOrEqual logicalAnd logicalOr logicalXor isNaN isInfinite")
def predicate(op: Check) -> Outputs:
    return op.output(op.broadcast(*(operand.shape for operand in op.arguments.values())), "uint8")


@rule("where")
def where(op: Check) -> Outputs:
    return op.output(op.broadcast(op.condition.shape, op.trueValue.shape, op.falseValue.shape), op.trueValue.dtype)


@rule("cast")
def cast(op: Check) -> Outputs:
    return op.output(op.input.shape, op.dataType)


@rule("clamp")
def clamp(op: Check) -> Outputs:
    for option, default in (("minValue", -math.inf), ("maxValue", math.inf)):
        if op.arguments[option] is None:
            op.arguments[option] = default
    op.require(not cast_number(op.minValue, op.input.dtype) > cast_number(op.maxValue, op.input.dtype), "bounds")
    return op.first


@rule("quantizeLinear dequantizeLinear")
def quantization(op: Check) -> Outputs:
    op.has_shape("zeroPoint", op.scale.shape)
    op.require(all(size % blocks == 0 for size, blocks in zip(op.input.shape, op.scale.shape)), "blocks")
    return op.output(op.input.shape, (op.zeroPoint if op.name == "quantizeLinear" else op.scale).dtype)


@rule("reduceL1 reduceL2 reduceLogSum reduceLogSumExp reduceMax reduceMean reduceMin reduceProduct")
@rule("reduceSum reduceSumSquare reduceAll reduceAny")
def reduction(op: Check) -> Outputs:
    axes = op.axis_list("axes", range(op.input.ndim))
    sizes = enumerate(op.input.shape)
    return op.output([1 if axis in axes else size for axis, size in sizes if op.keepDimensions or axis not in axes])


@rule("argMin argMax")
def arg_extreme(op: Check) -> Outputs:
    op.axis_size()
    op.require(op.outputDataType in ("int32", "int64"), "outputDataType")
    return op.output(resized(op.input.shape, op.axis, *([1] if op.keepDimensions else [])), op.outputDataType)


@rule("softmax cumulativeSum")
def scan(op: Check) -> Outputs:
    op.axis_size()
    return op.first


@rule("concat")
def concat(op: Check) -> Outputs:
    op.require(0 < len(op.inputs) <= LARGEST_TENSOR_COUNT, "input count")
    first = op.inputs[0]
    op.require(op.axis < first.ndim, "axis")
    for other in op.inputs:
        op.require(other.dtype == first.dtype, "mix of types")
        op.require(other.ndim == first.ndim, "mix of ranks")
        op.require(resized(other.shape, op.axis) == resized(first.shape, op.axis), "mix of shapes")
    return op.output(resized(first.shape, op.axis, sum(other.shape[op.axis] for other in op.inputs)), first.dtype)


@rule("split")
def split(op: Check) -> Outputs:
    size, is_count = op.axis_size(), isinstance(op.splits, int)
    op.require(0 < (op.splits if is_count else len(op.splits)) <= LARGEST_TENSOR_COUNT, "output count")
    if is_count:
        op.require(size % op.splits == 0, "divisor")
        op.arguments["splits"] = (size // op.splits,) * op.splits
    else:
        op.require(sum(op.splits) == size, "sum")
    return [op.output(resized(op.input.shape, op.axis, part)) for part in op.splits]


@rule("expand")
def expand(op: Check) -> Outputs:
    op.stretches(op.input.shape, op.newShape)
    return op.output(op.newShape)


@rule("reshape")
def reshape(op: Check) -> Outputs:
    op.require(math.prod(op.newShape) == math.prod(op.input.shape), "newShape")
    return op.output(op.newShape)


@rule("pad")
def pad(op: Check) -> Outputs:
    shape = op.input.shape
    sides = list(zip(op.sized_list("beginningPadding", shape), shape, op.sized_list("endingPadding", shape)))
    if op.mode == "reflection":
        op.require(all(before < size for before, size, _ in sides), "reflection at the beginning")
        op.require(all(after < size for _, size, after in sides), "reflection at the end")
    return op.output([sum(side) for side in sides])


@rule("slice")
def slice_(op: Check) -> Outputs:
    ones = [1] * op.input.ndim
    starts, sizes = op.sized_list("starts", ones), op.sized_list("sizes", ones, positive=True)
    strides = op.sized_list("strides", ones, positive=True)
    op.require(all(start + size <= limit for start, size, limit in zip(starts, sizes, op.input.shape)), "extent")
    return op.output([-(-size // stride) for size, stride in zip(sizes, strides)])


@rule("reverse")
def reverse(op: Check) -> Outputs:
    op.axis_list("axes", range(op.input.ndim))
    return op.first


@rule("tile")
def tile(op: Check) -> Outputs:
    repetitions = op.sized_list("repetitions", op.input.shape)
    return op.output([size * count for size, count in zip(op.input.shape, repetitions)])


@rule("transpose")
def transpose(op: Check) -> Outputs:
    backwards = range(op.input.ndim)[::-1]
    op.sized_list("permutation", backwards)
    return op.output([op.input.shape[axis] for axis in op.axis_list("permutation", backwards)])


@rule("gather")
def gather(op: Check) -> Outputs:
    op.axis_size()
    return op.output(resized(op.input.shape, op.axis, *op.indices.shape))


@rule("gatherElements scatterElements")
def by_elements(op: Check) -> Outputs:
    op.axis_size()
    op.has_shape("indices", resized(op.input.shape, op.axis, op.indices.shape[op.axis]))
    op.has_shape("updates", op.indices.shape)
    return op.output(op.indices.shape) if op.name == "gatherElements" else op.first


@rule("gatherND scatterND")
def by_coordinates(op: Check) -> Outputs:
    *batch, depth = op.indices.shape
    op.require(depth <= op.input.ndim, "coordinate size")
    slices = [*batch, *op.input.shape[depth:]]
    op.has_shape("updates", slices)
    return op.output(slices) if op.name == "gatherND" else op.first
