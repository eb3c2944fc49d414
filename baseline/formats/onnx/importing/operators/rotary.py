"""The converter for ONNX Runtime's rotary position embedding, and the layouts of tensors that have attention heads."""

import numpy as np

from ..converters import MICROSOFT, converts
from ..emitter import Emitter
from ..values import Value, refuse_unless


def split_heads(emit: Emitter, x: Value, heads: int) -> Value:
    """Return [batch, tokens, heads * size] as [batch, heads, tokens, size]."""
    refuse_unless(x.rank == 3, f"an input has rank {x.rank}, where [batch, tokens, hidden] is needed")
    batch, tokens, hidden = x.shape
    refuse_unless(heads > 0 and hidden % heads == 0, f"{hidden} features cannot be split into {heads} heads")
    return emit.transpose(emit.reshape(x, [batch, tokens, heads, hidden // heads]), [0, 2, 1, 3])


def merge_heads(emit: Emitter, x: Value) -> Value:
    """Return [batch, heads, tokens, size] as [batch, tokens, heads * size]."""
    batch, heads, tokens, size = x.shape
    return emit.reshape(emit.transpose(x, [0, 2, 1, 3]), [batch, tokens, heads * size])


def consecutive_positions(emit: Emitter, first: Value, tokens: int) -> Value:
    """Return the int32 positions [batch, tokens] that count up from each of `first`."""
    return emit("add", emit.reshape(emit.cast(first, np.int32), [first.size, 1]), np.arange(tokens, dtype=np.int32))


def rotate(emit: Emitter, x: Value, positions: Value, cos: Value, sin: Value, interleaved: int) -> Value:
    """Rotate pairs of features of `x` [batch, heads, tokens, size] by the angles at `positions` [batch or 1, tokens].

    The tables `cos` and `sin` have a row for each position and a column for each pair. With n pairs, pair i is features
    2 i and 2 i + 1 if `interleaved`, and otherwise i and n + i. Features from 2 n on are unchanged.
    """
    pairs, size = cos.shape[1], x.shape[3]
    refuse_unless(2 * pairs <= size, f"its tables have {pairs} angles, but a head has only {size} features")
    feature = np.arange(2 * pairs)
    pair, partner = (feature // 2, feature ^ 1) if interleaved else (feature % pairs, (feature + pairs) % (2 * pairs))

    def factors(table: Value) -> Value:
        rows = emit.widened(emit("gather", table, positions))
        return emit.reshape(emit.take(rows, pair, 2), [positions.shape[0], 1, x.shape[2], 2 * pairs])

    wide = emit.widened(emit.slice(x, 3, 0, 2 * pairs))
    signs = np.where(feature < partner, -1, 1).astype(np.float32)
    crossed = emit("mul", emit.take(wide, partner, 3), emit("mul", factors(sin), signs))
    rotated = emit.cast(emit("add", emit("mul", wide, factors(cos)), crossed), x.dtype)
    return rotated if 2 * pairs == size else emit("concat", [rotated, emit.slice(x, 3, 2 * pairs, size - 2 * pairs)], 3)


@converts("RotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(
    emit: Emitter,
    x: Value,
    positions: Value,
    cos: Value,
    sin: Value,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    is_packed_batching: int = 0,
    scale: float = 1.0,
) -> Value:
    """Convert RotaryEmbedding. A single position is that of the first token."""
    refuse_unless(not is_packed_batching, "is_packed_batching is not translated")
    refuse_unless(scale == 1, "its schema does not say what `scale` does")
    rotated = rotary_embedding_dim or 2 * cos.shape[1]
    refuse_unless(rotated <= 2 * cos.shape[1], f"its tables have too few angles for {rotated} features")
    heads = x if x.rank == 4 else split_heads(emit, x, (rotary_embedding_dim and num_heads) or x.shape[-1] // rotated)
    refuse_unless(rotary_embedding_dim or heads.shape[3] == rotated, "its tables do not have an angle for each pair")
    if positions.rank < 2:
        refuse_unless(positions.size == 1, "position_ids must be one number, or have one for each token")
        positions = consecutive_positions(emit, positions, heads.shape[2])
    cos, sin = (emit.slice(table, 1, 0, rotated // 2) for table in (cos, sin))
    result = rotate(emit, heads, positions, cos, sin, interleaved)
    return result if x.rank == 4 else merge_heads(emit, result)
