"""Validation and output shapes of element-wise, reduction, data movement and indexing operators.

An operator with no validation function has an output of the same type and shape as its input.
"""

import math

from baseline.support.integers import ceil_div

from ..arrays import cast_number
from .validator import MAX_TENSOR_COUNT, Outputs, Validator, resized, rule


@rule("add sub mul div max min pow prelu")
def arithmetic(op: Validator) -> Outputs:
    """Check that the operands broadcast, and return an output of their type."""
    return op.output(op.broadcast(*(operand.shape for operand in op.arguments.values())))


@rule("equal notEqual greater greaterOrEqual lesser lesserOrEqual logicalAnd logicalOr logicalXor isNaN isInfinite")
def predicate(op: Validator) -> Outputs:
    """Check that the operands broadcast, and return a uint8 output."""
    return op.output(op.broadcast(*(operand.shape for operand in op.arguments.values())), "uint8")


@rule("where")
def where(op: Validator) -> Outputs:
    """Check that the three operands broadcast, and return an output of the values' type."""
    return op.output(op.broadcast(op.condition.shape, op.trueValue.shape, op.falseValue.shape), op.trueValue.dtype)


@rule("cast")
def cast(op: Validator) -> Outputs:
    """Return an output of the requested data type."""
    return op.output(op.input.shape, op.dataType)


@rule("clamp")
def clamp(op: Validator) -> Outputs:
    """Fill in absent bounds, check that they are in order, and return the output."""
    for option, default in (("minValue", -math.inf), ("maxValue", math.inf)):
        if op.arguments[option] is None:
            op.arguments[option] = default
    op.require(not cast_number(op.minValue, op.input.dtype) > cast_number(op.maxValue, op.input.dtype), "bounds")
    return op.first


@rule("quantizeLinear dequantizeLinear")
def quantization(op: Validator) -> Outputs:
    """Check that the scale and zero point divide the input into blocks, and return the output."""
    op.require_shape("zeroPoint", op.scale.shape)
    op.require(all(size % blocks == 0 for size, blocks in zip(op.input.shape, op.scale.shape)), "blocks")
    return op.output(op.input.shape, (op.zeroPoint if op.name == "quantizeLinear" else op.scale).dtype)


@rule("reduceL1 reduceL2 reduceLogSum reduceLogSumExp reduceMax reduceMean reduceMin reduceProduct")
@rule("reduceSum reduceSumSquare reduceAll reduceAny")
def reduction(op: Validator) -> Outputs:
    """Check a reduction's axes, and return its output."""
    axes = op.axis_list("axes", range(op.input.ndim))
    sizes = enumerate(op.input.shape)
    return op.output([1 if axis in axes else size for axis, size in sizes if op.keepDimensions or axis not in axes])


@rule("argMin argMax")
def arg_extreme(op: Validator) -> Outputs:
    """Check the axis and output type of `argMin` or `argMax`, and return its output."""
    op.axis_size()
    op.require(op.outputDataType in ("int32", "int64"), "outputDataType")
    return op.output(resized(op.input.shape, op.axis, *([1] if op.keepDimensions else [])), op.outputDataType)


@rule("softmax cumulativeSum")
def scan(op: Validator) -> Outputs:
    """Check the axis, and return an output like the input."""
    op.axis_size()
    return op.first


@rule("concat")
def concat(op: Validator) -> Outputs:
    """Check that the inputs of `concat` differ only along its axis, and return its output."""
    op.require(0 < len(op.inputs) <= MAX_TENSOR_COUNT, "input count")
    first = op.inputs[0]
    op.require(op.axis < first.ndim, "axis")
    for other in op.inputs:
        op.require(other.dtype == first.dtype, "mix of types")
        op.require(other.ndim == first.ndim, "mix of ranks")
        op.require(resized(other.shape, op.axis) == resized(first.shape, op.axis), "mix of shapes")
    return op.output(resized(first.shape, op.axis, sum(other.shape[op.axis] for other in op.inputs)), first.dtype)


@rule("split")
def split(op: Validator) -> Outputs:
    """Check that the parts of `split` fill its axis exactly, and return its outputs."""
    size, is_count = op.axis_size(), isinstance(op.splits, int)
    op.require(0 < (op.splits if is_count else len(op.splits)) <= MAX_TENSOR_COUNT, "output count")
    if is_count:
        op.require(size % op.splits == 0, "divisor")
        op.arguments["splits"] = (size // op.splits,) * op.splits
    else:
        op.require(sum(op.splits) == size, "sum")
    return [op.output(resized(op.input.shape, op.axis, part)) for part in op.splits]


@rule("expand")
def expand(op: Validator) -> Outputs:
    """Check that the input broadcasts to the new shape, and return the output."""
    op.require_broadcast_to(op.input.shape, op.newShape)
    return op.output(op.newShape)


@rule("reshape")
def reshape(op: Validator) -> Outputs:
    """Check that the new shape has the same number of elements, and return the output."""
    op.require(math.prod(op.newShape) == math.prod(op.input.shape), "newShape")
    return op.output(op.newShape)


@rule("pad")
def pad(op: Validator) -> Outputs:
    """Check the padding, which in reflection mode must be shorter than its axis, and return the output."""
    shape = op.input.shape
    sides = list(zip(op.sized_list("beginningPadding", shape), shape, op.sized_list("endingPadding", shape)))
    if op.mode == "reflection":
        op.require(all(before < size for before, size, _ in sides), "reflection at the beginning")
        op.require(all(after < size for _, size, after in sides), "reflection at the end")
    return op.output([sum(side) for side in sides])


@rule("slice")
def slice_(op: Validator) -> Outputs:
    """Check that the slice lies within the input, and return the output."""
    ones = [1] * op.input.ndim
    starts, sizes = op.sized_list("starts", ones), op.sized_list("sizes", ones, positive=True)
    strides = op.sized_list("strides", ones, positive=True)
    op.require(all(start + size <= limit for start, size, limit in zip(starts, sizes, op.input.shape)), "extent")
    return op.output([ceil_div(size, stride) for size, stride in zip(sizes, strides)])


@rule("reverse")
def reverse(op: Validator) -> Outputs:
    """Check the axes of `reverse`, and return its output."""
    op.axis_list("axes", range(op.input.ndim))
    return op.first


@rule("tile")
def tile(op: Validator) -> Outputs:
    """Check that there is a repetition count for each axis, and return the output."""
    repetitions = op.sized_list("repetitions", op.input.shape)
    return op.output([size * count for size, count in zip(op.input.shape, repetitions)])


@rule("transpose")
def transpose(op: Validator) -> Outputs:
    """Check the permutation of `transpose`, and return its output."""
    backwards = range(op.input.ndim)[::-1]
    op.sized_list("permutation", backwards)
    return op.output([op.input.shape[axis] for axis in op.axis_list("permutation", backwards)])


@rule("gather")
def gather(op: Validator) -> Outputs:
    """Check the axis of `gather`, and return its output."""
    op.axis_size()
    return op.output(resized(op.input.shape, op.axis, *op.indices.shape))


@rule("gatherElements scatterElements")
def by_elements(op: Validator) -> Outputs:
    """Check the indices and updates of `gatherElements` or `scatterElements`, and return its output."""
    op.axis_size()
    op.require_shape("indices", resized(op.input.shape, op.axis, op.indices.shape[op.axis]))
    op.require_shape("updates", op.indices.shape)
    return op.output(op.indices.shape) if op.name == "gatherElements" else op.first


@rule("gatherND scatterND")
def by_coordinates(op: Validator) -> Outputs:
    """Check the indices and updates of `gatherND` or `scatterND`, and return its output."""
    *batch, depth = op.indices.shape
    op.require(depth <= op.input.ndim, "coordinate size")
    slices = [*batch, *op.input.shape[depth:]]
    op.require_shape("updates", slices)
    return op.output(slices) if op.name == "gatherND" else op.first
