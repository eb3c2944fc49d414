"""Faults that any kernel can have. Each is seeded separately into operators of several families."""

import numpy as np

from ..arrays import Array, zeroed
from ..call import Call
from ..sums import reduce_in_order
from .helpers import has_type, is_integer, keep_bits, round_trip, run_on_changed_data, without_tail, wrapped
from .registry import constant_path, index, integer_width, precision, rank, signedness, tail


@rank("add greater where prelu matmul slice pad tile concat gather", lambda op: len(op.output_shape) > 5, each=True)
def five_loops(op: Call) -> Array:
    """The kernel has only five nested loops, so above rank 5 the outer dimensions repeat the first block."""
    output = op.run()
    return np.broadcast_to(output[(0,) * (output.ndim - 5)], output.shape)


@rank("transpose reverse softmax cumulativeSum reduceSum scatterND", lambda op: op.first.ndim > 6, each=True)
def six_strides(op: Call) -> Array:
    """The kernel stores only six strides, so above rank 6 the input's outer dimensions get stride 0."""
    return op.run(input=np.broadcast_to(op.input[(0,) * (op.input.ndim - 6)], op.input.shape))


@rank("expand argMax triangular layerNormalization gatherElements", lambda op: op.first.ndim == 8, each=True)
def rank_8_folded_backwards(op: Call) -> Array:
    """At rank 8, the two outermost dimensions are merged in the wrong order."""
    return op.run(input=op.input.swapaxes(0, 1).reshape(op.input.shape))


@rank("neg clamp cast reduceL1 quantizeLinear", lambda op: op.first.ndim == 0, each=True)
def scalar_is_empty(op: Call) -> Array:
    """A shape of rank 0 counts as having no elements, so a scalar's output is never written."""
    return np.zeros(())


@tail("abs sqrt sigmoid mul lesser logicalNot cast dequantizeLinear", each=True)
def vector_tail_unwritten(op: Call) -> Array:
    """Elements after the last whole vector of 16 are not written."""
    return without_tail(np.ravel(op.run()), 0, 16).reshape(op.output_shape)


@tail("exp sub hardSwish where", each=True)
def unrolled_loop_skips_vector(op: Call) -> Array:
    """After a loop that is unrolled to 64 elements, the remaining whole vectors of 8 are not written."""
    output = np.array(op.run()).ravel()
    if output.size > 64:
        output[output.size // 64 * 64 : output.size // 8 * 8] = 0
    return output.reshape(op.output_shape)


@tail("relu add reciprocal", each=True)
def partial_workgroup_dropped(op: Call) -> Array:
    """The number of workgroups of 256 elements is rounded down, so the last elements are not written."""
    return without_tail(np.ravel(op.run()), 0, 256).reshape(op.output_shape)


@tail("reduceSum reduceMean reduceL2 matmul gemm conv2d averagePool2d softmax layerNormalization", each=True)
def sum_drops_remainder(op: Call) -> Array:
    """A sum of more than 32 terms leaves out those after the last whole vector of 8."""

    def total(terms: Array) -> Array:
        return reduce_in_order(without_tail(terms, -1, 8) if terms.shape[-1] > 32 else terms, op.order)

    return op.with_fields(summation=total).run()


@tail("reduceSumSquare reduceLogSumExp matmul instanceNormalization", each=True)
def sum_keeps_first_block(op: Call) -> Array:
    """A sum includes only its first block of 256 terms."""
    return op.with_fields(summation=lambda terms: reduce_in_order(zeroed(terms, -1, 256), op.order)).run()


@precision("reduceSum matmul conv2d averagePool2d gru", has_type("float32"), each=True)
def half_accumulator(op: Call) -> Array:
    """float32 terms are summed in a float16 accumulator."""
    return op.with_fields(
        summation=lambda terms: reduce_in_order(terms.astype(np.float16), op.order).astype(np.float32)
    ).run()


@precision("matmul gemm conv2d convTranspose2d lstm", has_type("float32"), each=True)
def tensor_float_operands(op: Call) -> Array:
    """float32 operands are rounded to TensorFloat-32's 11 bits."""
    return run_on_changed_data(op, lambda x: keep_bits(x, 11))


@precision("transpose max resample2d", has_type("float32"), each=True)
def half_texture(op: Call) -> Array:
    """float32 data is rounded to float16, as if it were stored in a half-precision texture."""
    return run_on_changed_data(op, round_trip("float16"))


@integer_width(
    "add abs max equal clamp reduceSum argMax gather pad cumulativeSum", has_type("int32", "uint32"), each=True
)
def integers_through_float32(op: Call) -> Array:
    """32-bit integers are held as float32, which loses bits past 2^24."""
    return run_on_changed_data(op, round_trip("float32"))


@integer_width("sub neg min greater reduceMax argMin concat scatterND relu", has_type("int64", "uint64"), each=True)
def integers_through_float64(op: Call) -> Array:
    """64-bit integers are held as float64, which loses bits past 2^53."""
    return run_on_changed_data(op, round_trip("float64"))


@integer_width("mul sign notEqual reduceL1 slice tile identity triangular", has_type("int64", "uint64"), each=True)
def integers_through_int32(op: Call) -> Array:
    """Only the low 32 bits of 64-bit integers are used."""
    return run_on_changed_data(op, round_trip("int32"))


@signedness("div max lesser greaterOrEqual reduceMin argMax maxPool2d", lambda op: op.dtype.kind == "u", each=True)
def unsigned_as_signed(op: Call) -> Array:
    """Unsigned integers are read as signed integers of the same width."""
    signed = np.dtype(f"i{op.dtype.itemsize}")
    return run_on_changed_data(op.with_fields(dtype=signed), lambda x: x.astype(signed))


@signedness("min lesserOrEqual reduceMax relu", has_type("int8"), each=True)
def int8_as_unsigned(op: Call) -> Array:
    """int8 data is read as unsigned, as a plain C `char` is on Arm."""
    return run_on_changed_data(op, lambda x: x.astype(np.uint8))


@index("reverse transpose split slice reduceMax", lambda op: op.first.ndim, each=True)
def byte_coordinate(op: Call) -> Array:
    """The index along the input's longest axis is held in 8 bits, so it wraps around at 256."""
    return op.run(input=wrapped(op.input, int(np.argmax(op.input.shape)), 256))


@constant_path("sub div pow greater", lambda op: list(op.constants) == ["a"], each=True)
def constant_moved_right(op: Call) -> Array:
    """A constant first operand is swapped with the second, as if the operator were commutative."""
    return op.run(a=op.b, b=op.a)


@constant_path("add reshape", lambda op: is_integer(op) and len(op.constants) == len(op.operands), each=True)
def constants_folded_in_float32(op: Call) -> Array:
    """Constant folding computes integer results in float32."""
    return run_on_changed_data(op, round_trip("float32"))
