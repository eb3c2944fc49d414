// WebNN's reductions, matrix products and normalizations, as TensorFlow.js calls.
import { tf } from "./engine.mjs";
import { castOption, unsupportedType } from "./tensors.mjs";

const reduction = (reduce) => (x, { axes = null, keepDimensions = false } = {}) => reduce(x, axes, keepDimensions);

// tf.abs and tf.square round int32 values to float32. Avoid them, so that the reductions are not blamed for that.
const magnitude = (x) => (x.dtype === "int32" ? tf.maximum(x, tf.sub(tf.zerosLike(x), x)) : tf.abs(x));
const square = (x) => (x.dtype === "int32" ? tf.mul(x, x) : tf.square(x));

const argReduction = (tfName) => (x, axis, { keepDimensions = false, outputDataType = "int32" } = {}) => {
  if (outputDataType !== "int32") throw unsupportedType(outputDataType);
  const indices = tf[tfName](x, axis);
  return keepDimensions ? tf.expandDims(indices, axis) : indices;
};

/** Apply `kernel`, which works on the last axis, along `axis`, by transposing before and after. */
function alongAxis(x, axis, kernel) {
  if (axis === x.rank - 1) return kernel(x);
  const swapped = x.shape.map((_, i) => (i === axis ? x.rank - 1 : i === x.rank - 1 ? axis : i));
  return tf.transpose(kernel(tf.transpose(x, swapped)), swapped);
}

export const REDUCTIONS = {
  reduceAll: reduction((x, ...options) => tf.all(x, ...options)),
  reduceAny: reduction((x, ...options) => tf.any(x, ...options)),
  reduceMax: reduction((x, ...options) => tf.max(x, ...options)),
  reduceMin: reduction((x, ...options) => tf.min(x, ...options)),
  reduceMean: reduction((x, ...options) => tf.mean(x, ...options)),
  reduceProduct: reduction((x, ...options) => tf.prod(x, ...options)),
  reduceSum: reduction((x, ...options) => tf.sum(x, ...options)),
  reduceLogSumExp: reduction((x, ...options) => tf.logSumExp(x, ...options)),
  reduceL1: reduction((x, ...options) => tf.sum(magnitude(x), ...options)),
  reduceL2: reduction((x, ...options) => tf.sqrt(tf.sum(square(x), ...options))),
  reduceLogSum: reduction((x, ...options) => tf.log(tf.sum(x, ...options))),
  reduceSumSquare: reduction((x, ...options) => tf.sum(square(x), ...options)),
  argMax: argReduction("argMax"),
  argMin: argReduction("argMin"),
  cumulativeSum: (x, axis, { exclusive = false, reversed = false } = {}) => tf.cumsum(x, axis, exclusive, reversed),
  softmax: (x, axis) => alongAxis(x, axis, (moved) => tf.softmax(moved)),
  matmul: (a, b) => tf.matMul(a, b),

  gemm(a, b, { c, alpha = 1, beta = 1, aTranspose = false, bTranspose = false } = {}) {
    const scaled = (x, factor) => (factor === 1 ? x : tf.mul(x, castOption(x, factor)));
    const product = scaled(tf.matMul(a, b, aTranspose, bTranspose), alpha);
    return c ? tf.add(product, scaled(c, beta)) : product;
  },

  batchNormalization(x, mean, variance, { scale, bias, axis = 1, epsilon = 1e-5 } = {}) {
    return alongAxis(x, axis, (moved) => tf.batchNorm(moved, mean, variance, bias, scale, castOption(x, epsilon)));
  },
};
