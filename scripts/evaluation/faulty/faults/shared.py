"""Faults that any kernel can have, seeded separately into operators of several families."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..sums import fold
from .model import constant_path, index, integer_width, precision, rank, signedness, tail
from .tools import is_integer, keep_bits, through, typed, with_data, without_tail, wrapped, zeroed


@rank("add greater where prelu matmul slice pad tile concat gather", lambda op: len(op.output_shape) > 5, each=True)
def five_loops(op: Call) -> Array:
    """Only five nested loops exist, so further outer dimensions repeat the first block."""
    output = op.run()
    return np.broadcast_to(output[(0,) * (output.ndim - 5)], output.shape)


@rank("transpose reverse softmax cumulativeSum reduceSum scatterND", lambda op: op.first.ndim > 6, each=True)
def six_strides(op: Call) -> Array:
    """The stride table has six entries, so outer dimensions of the input get stride 0."""
    return op.run(input=np.broadcast_to(op.input[(0,) * (op.input.ndim - 6)], op.input.shape))


@rank("expand argMax triangular layerNormalization gatherElements", lambda op: op.first.ndim == 8, each=True)
def rank_8_folded_backwards(op: Call) -> Array:
    """At rank 8 the two outer dimensions are folded into one in the wrong order."""
    return op.run(input=op.input.swapaxes(0, 1).reshape(op.input.shape))


@rank("neg clamp cast reduceL1 quantizeLinear", lambda op: op.first.ndim == 0, each=True)
def scalar_is_empty(op: Call) -> Array:
    """An empty shape counts as no elements, so a scalar's output is never written."""
    return np.zeros(())


@tail("abs sqrt sigmoid mul lesser logicalNot cast dequantizeLinear", each=True)
def vector_tail_unwritten(op: Call) -> Array:
    """Elements after the last whole vector of 16 are not written."""
    return without_tail(np.ravel(op.run()), 0, 16).reshape(op.output_shape)


@tail("exp sub hardSwish where", each=True)
def unrolled_loop_skips_vector(op: Call) -> Array:
    """After the loop unrolled to 64 elements, the scalar tail runs but the whole vectors of 8 do not."""
    output = np.array(op.run()).ravel()
    if output.size > 64:
        output[output.size // 64 * 64 : output.size // 8 * 8] = 0
    return output.reshape(op.output_shape)


@tail("relu add reciprocal", each=True)
def partial_workgroup_dropped(op: Call) -> Array:
    """The number of workgroups of 256 elements is rounded down."""
    return without_tail(np.ravel(op.run()), 0, 256).reshape(op.output_shape)


@tail("reduceSum reduceMean reduceL2 matmul gemm conv2d averagePool2d softmax layerNormalization", each=True)
def sum_drops_remainder(op: Call) -> Array:
    """A sum of more than 32 terms leaves out those after the last whole vector of 8."""

    def total(terms: Array) -> Array:
        return fold(without_tail(terms, -1, 8) if terms.shape[-1] > 32 else terms, op.order)

    return op.but(summation=total).run()


@tail("reduceSumSquare reduceLogSumExp matmul instanceNormalization", each=True)
def sum_keeps_first_block(op: Call) -> Array:
    """Partial sums of blocks of 256 terms are never combined."""
    return op.but(summation=lambda terms: fold(zeroed(terms, -1, 256), op.order)).run()


@precision("reduceSum matmul conv2d averagePool2d gru", typed("float32"), each=True)
def half_accumulator(op: Call) -> Array:
    """float32 terms are summed in a float16 accumulator."""
    return op.but(summation=lambda terms: fold(terms.astype(np.float16), op.order).astype(np.float32)).run()


@precision("matmul gemm conv2d convTranspose2d lstm", typed("float32"), each=True)
def tensor_float_operands(op: Call) -> Array:
    """float32 operands are rounded to TensorFloat-32's 11 bits."""
    return with_data(op, lambda x: keep_bits(x, 11))


@precision("transpose max resample2d", typed("float32"), each=True)
def half_texture(op: Call) -> Array:
    """float32 data passes through a float16 texture."""
    return with_data(op, through("float16"))


@integer_width("add abs max equal clamp reduceSum argMax gather pad cumulativeSum", typed("int32", "uint32"), each=True)
def integers_through_float32(op: Call) -> Array:
    """32-bit integers are held as float32, which loses bits past 2^24."""
    return with_data(op, through("float32"))


@integer_width("sub neg min greater reduceMax argMin concat scatterND relu", typed("int64", "uint64"), each=True)
def integers_through_float64(op: Call) -> Array:
    """64-bit integers are held as doubles, which loses bits past 2^53."""
    return with_data(op, through("float64"))


@integer_width("mul sign notEqual reduceL1 slice tile identity triangular", typed("int64", "uint64"), each=True)
def integers_through_int32(op: Call) -> Array:
    """64-bit integers are emulated with their low 32 bits."""
    return with_data(op, through("int32"))


@signedness("div max lesser greaterOrEqual reduceMin argMax maxPool2d", lambda op: op.dtype.kind == "u", each=True)
def unsigned_as_signed(op: Call) -> Array:
    """Unsigned data goes to the signed kernel of the same width."""
    signed = np.dtype(f"i{op.dtype.itemsize}")
    return with_data(op.but(dtype=signed), lambda x: x.astype(signed))


@signedness("min lesserOrEqual reduceMax relu", typed("int8"), each=True)
def int8_as_unsigned(op: Call) -> Array:
    """int8 is loaded as a plain char, which is unsigned on ARM."""
    return with_data(op, lambda x: x.astype(np.uint8))


@index("reverse transpose split slice reduceMax", lambda op: op.first.ndim, each=True)
def byte_coordinate(op: Call) -> Array:
    """The coordinate along the input's longest axis is held in 8 bits."""
    return op.run(input=wrapped(op.input, int(np.argmax(op.input.shape)), 256))


@constant_path("sub div pow greater", lambda op: list(op.constants) == ["a"], each=True)
def constant_moved_right(op: Call) -> Array:
    """A constant first operand is moved to the right, as if the operator commuted."""
    return op.run(a=op.b, b=op.a)


@constant_path("add reshape", lambda op: is_integer(op) and len(op.constants) == len(op.operands), each=True)
def constants_folded_in_float32(op: Call) -> Array:
    """The constant folder evaluates integers in float32."""
    return with_data(op, through("float32"))
