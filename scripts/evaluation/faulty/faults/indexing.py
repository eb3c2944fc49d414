"""Faults in gathers and scatters."""

import numpy as np

from ..arrays import Array
from ..call import Call
from ..kernels.indexing import indexed_sizes, positions
from .helpers import is_float, without_tail
from .registry import broadcast, constant_path, formula, index, infinity, integer_width, rank, swap, tail

INDEXING = "gather gatherElements gatherND scatterElements scatterND"


def _positions(op: Call) -> Array:
    return positions(op.indices, indexed_sizes(op))


@index(INDEXING, each=True)
def negative_index_is_zero(op: Call) -> Array:
    """Negative indices are clamped to 0 instead of counting from the end."""
    return op.run(indices=np.maximum(op.indices, 0))


@index(INDEXING, each=True)
def index_in_8_bits(op: Call) -> Array:
    """Indices are held in 8 bits, so they wrap around at 256."""
    return op.run(indices=_positions(op) % 256)


@index("gather scatterElements", each=True)
def lowest_index_off_by_one(op: Call) -> Array:
    """Indices into an axis of size N are clamped to [-(N - 1), N - 1], so -N selects the wrong element."""
    return op.run(indices=np.maximum(op.indices.astype(np.int64), 1 - indexed_sizes(op)))


@index("gatherElements scatterND", lambda op: op.indices.dtype == "uint32", each=True)
def unsigned_last_index_off_by_one(op: Call) -> Array:
    """Unsigned indices are clamped to the second-to-last position instead of the last."""
    return op.run(indices=np.minimum(_positions(op), np.maximum(indexed_sizes(op) - 2, 0)))


@integer_width("gather gatherND scatterElements", lambda op: op.indices.dtype == "int64", each=True)
def int64_indices_read_as_int32(op: Call) -> Array:
    """The buffer of int64 indices is read as int32."""
    return op.run(indices=op.indices.ravel().copy().view(np.int32)[: op.indices.size].reshape(op.indices.shape))


@constant_path("gather gatherND scatterND", lambda op: "indices" in op.constants, each=True)
def constant_indices_not_wrapped(op: Call) -> Array:
    """Negative indices are clamped to 0 if the indices are a constant."""
    return op.run(indices=np.maximum(op.indices, 0))


@constant_path("gather", lambda op: "indices" in op.constants and op.indices.ndim == 1)
def constant_gather_becomes_slice(op: Call) -> Array:
    """`gather` with ascending constant indices becomes a slice, even if the indices have gaps."""
    at = _positions(op)
    return op.run(indices=at[0] + np.arange(at.size)) if (np.diff(at) > 0).all() else op.run()


@index("gather gatherElements", lambda op: op.axis > 0)
def negative_index_uses_first_axis(op: Call) -> Array:
    """Negative indices are offset by the size of axis 0 instead of the indexed axis."""
    indices = op.indices.astype(np.int64)
    return op.run(indices=np.where(indices < 0, indices + len(op.input), indices))


@index("gatherND scatterND", each=True)
def coordinates_share_first_size(op: Call) -> Array:
    """Every coordinate is clamped to the size of axis 0 instead of its own axis."""
    return op.run(indices=np.minimum(_positions(op), len(op.input) - 1))


@index("gatherElements scatterElements")
def indices_clamped_to_own_size(op: Call) -> Array:
    """Indices are clamped to the size of the index tensor's axis instead of the input's."""
    return op.run(indices=np.minimum(_positions(op), op.indices.shape[op.axis] - 1))


@rank("gather", lambda op: op.indices.ndim == 0)
def scalar_index_keeps_axis(op: Call) -> Array:
    """`gather` with a scalar index keeps the axis with size 1 instead of removing it."""
    return op.run(indices=op.indices[None])


@swap("gather", lambda op: op.indices.ndim > 1 and op.axis > 0)
def gather_puts_indices_first(op: Call) -> Array:
    """`gather` with multi-dimensional indices writes the index dimensions outermost, whatever the axis."""
    return op.run(input=np.moveaxis(op.input, op.axis, 0), axis=0).reshape(op.output_shape)


@tail("gather gatherND", lambda op: op.output_shape)
def gathered_rows_lose_tail(op: Call) -> Array:
    """Gathered rows are copied in vectors of 8, and the remaining elements are not written."""
    return without_tail(op.run(), -1, 8)


@infinity("gather", is_float)
def gather_by_one_hot_product(op: Call) -> Array:
    """`gather` multiplies by a one-hot matrix, so an infinity that is not selected gives NaN."""
    return op.run() + op.run(input=(0 * op.input).sum(op.axis, keepdims=True))


@rank("gatherND scatterND", lambda op: op.indices.shape[-1] > 3)
def three_coordinates_at_most(op: Call) -> Array:
    """`gatherND` and `scatterND` treat every coordinate after the third as 0."""
    return op.run(indices=op.indices * (np.arange(op.indices.shape[-1]) < 3))


@swap("gatherND", lambda op: op.indices.ndim > 2)
def gather_nd_batch_transposed(op: Call) -> Array:
    """`gatherND` iterates over the first two dimensions of its indices in the wrong order."""
    return op.run(indices=op.indices.swapaxes(0, 1).reshape(op.indices.shape))


@formula("scatterElements scatterND", each=True)
def scatter_skips_zero_updates(op: Call) -> Array:
    """A scatter does not write updates that are zero."""
    scattered = op.run(input=np.zeros_like(op.input))
    return np.where(scattered != 0, scattered, op.input)


@infinity("scatterND", is_float)
def scatter_by_mask(op: Call) -> Array:
    """`scatterND` multiplies the replaced values by zero, so a replaced infinity gives NaN."""
    kept = op.run(input=np.ones_like(op.input), updates=np.zeros_like(op.updates))
    return op.input * kept + op.run(input=np.zeros_like(op.input))


@broadcast("scatterElements", lambda op: op.updates.shape == op.input.shape)
def full_scatter_is_gather(op: Call) -> Array:
    """`scatterElements` with updates of the input's shape gathers from the updates instead of scattering them."""
    return op.with_fields(name="gatherElements").run(input=op.updates)
