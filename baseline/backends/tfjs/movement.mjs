// WebNN's data movement operators, as TensorFlow.js calls.
import { tf, Unsupported } from "./engine.mjs";
import { castOption } from "./tensors.mjs";

/** Return indices within [0, size), as the engine requires. WebNN clamps them, and counts negatives from the end. */
function coordinates(indices, sizes) {
  const ints = (change) => tf.tensor(Array.isArray(sizes) ? sizes.map(change) : change(sizes), undefined, "int32");
  const clamped = tf.minimum(tf.maximum(indices, ints((size) => -size)), ints((size) => size - 1));
  return tf.where(tf.less(clamped, ints(() => 0)), tf.add(clamped, ints((size) => size)), clamped);
}

function rowCoordinates(x, indices) {
  return coordinates(indices, x.shape.slice(0, indices.shape.at(-1)));
}

export const MOVEMENT = {
  identity: (x) => tf.clone(x),
  reshape: (x, shape) => tf.reshape(x, shape),
  expand: (x, shape) => tf.broadcastTo(x, shape),
  concat: (inputs, axis) => tf.concat(inputs, axis),
  split: (x, splits, { axis = 0 } = {}) => tf.split(x, splits, axis),
  tile: (x, repetitions) => tf.tile(x, repetitions),
  transpose: (x, { permutation } = {}) => tf.transpose(x, permutation),
  reverse: (x, { axes } = {}) => tf.reverse(x, axes),
  gather: (x, indices, { axis = 0 } = {}) => tf.gather(x, coordinates(indices, x.shape[axis]), axis),
  gatherND: (x, indices) => tf.gatherND(x, rowCoordinates(x, indices)),

  // The engine reads indices of rank 1 as a column, and WebNN as one row.
  scatterND(x, indices, updates) {
    const rows = rowCoordinates(x, indices);
    if (rows.rank > 1) return tf.tensorScatterUpdate(x, rows, updates);
    return tf.tensorScatterUpdate(x, tf.expandDims(rows), tf.expandDims(updates));
  },

  slice(x, starts, sizes, { strides = [] } = {}) {
    if (x.rank === 0) return tf.clone(x); // tf.slice and tf.pad are not defined for scalars
    if (strides.every((stride) => stride === 1)) return tf.slice(x, starts, sizes);
    return tf.stridedSlice(x, starts, starts.map((start, axis) => start + sizes[axis]), strides);
  },

  pad(x, before, after, { mode = "constant", value = 0 } = {}) {
    if (x.rank === 0) return tf.clone(x);
    if (mode === "edge") throw new Unsupported("TensorFlow.js has no kernel for edge padding");
    const paddings = before.map((amount, axis) => [amount, after[axis]]);
    return mode === "reflection" ? tf.mirrorPad(x, paddings, "reflect") : tf.pad(x, paddings, castOption(x, value));
  },

  // This selects with a mask as tf.linalg.bandPart does. That function cannot leave out the main diagonal.
  triangular(x, { upper = true, diagonal = 0 } = {}) {
    const [rows, columns] = x.shape.slice(-2).map((size) => tf.range(0, size, 1, "int32"));
    const offsets = tf.sub(columns, tf.expandDims(rows, 1));
    const kept = (upper ? tf.greaterEqual : tf.lessEqual)(offsets, tf.scalar(diagonal, "int32"));
    return tf.where(kept, x, tf.zerosLike(x));
  },
};
