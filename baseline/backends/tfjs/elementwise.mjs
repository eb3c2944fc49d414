// WebNN's arithmetic, logical and activation operators, as TensorFlow.js calls.
import { tf, Unsupported } from "./engine.mjs";
import { castOption, unsupportedType } from "./tensors.mjs";

// UNARY and BINARY map WebNN's names to the engine's functions. `same` lists those whose names are equal.
const same = (names) => Object.fromEntries(names.split(" ").map((name) => [name, name]));
const UNARY = {
  ...same("abs ceil cos erf exp floor log neg reciprocal sign sin sqrt tan"),
  ...same("relu sigmoid softplus tanh logicalNot isNaN"),
  isInfinite: "isInf",
  roundEven: "round",
};
const BINARY = {
  ...same("add sub mul pow equal notEqual greater logicalAnd logicalOr logicalXor"),
  max: "maximum",
  min: "minimum",
  greaterOrEqual: "greaterEqual",
  lesser: "less",
  lesserOrEqual: "lessEqual",
};
const direct = (names, call) => Object.fromEntries(Object.entries(names).map(([name, tfName]) => [name, call(tfName)]));

function linear(x, { alpha = 1, beta = 0 } = {}) {
  return tf.add(tf.mul(x, castOption(x, alpha)), castOption(x, beta));
}

export const ELEMENTWISE = {
  ...direct(UNARY, (tfName) => (x) => tf[tfName](x)),
  ...direct(BINARY, (tfName) => (a, b) => tf[tfName](a, b)),
  linear,
  where: (condition, a, b) => tf.where(condition, a, b),
  leakyRelu: (x, { alpha = 0.01 } = {}) => tf.leakyRelu(x, castOption(x, alpha)),
  hardSigmoid: (x, { alpha = 0.2, beta = 0.5 } = {}) => tf.clipByValue(linear(x, { alpha, beta }), 0, 1),

  div(a, b) {
    if (a.dtype === "int32") throw new Unsupported("tf.div floors int32 quotients, where WebNN truncates them");
    return tf.div(a, b);
  },

  cast(x, dataType) {
    if (dataType !== "float32" && dataType !== "int32") throw unsupportedType(dataType);
    return tf.cast(x, dataType);
  },

  clamp(x, { minValue = -Infinity, maxValue = Infinity } = {}) {
    const [lowest, highest] = [castOption(x, minValue), castOption(x, maxValue)];
    return tf.clipByValue(x, Number.isNaN(lowest) ? -Infinity : lowest, Number.isNaN(highest) ? Infinity : highest);
  },

  elu(x, { alpha = 1 } = {}) {
    const unscaled = tf.elu(x);
    return alpha === 1 ? unscaled : tf.where(tf.less(x, 0), tf.mul(unscaled, castOption(x, alpha)), unscaled);
  },

  // The wasm kernel takes one slope for each index of the last axis, so both operands are broadcast and flattened.
  prelu(x, slope) {
    if (x.dtype !== "float32") throw new Unsupported("tf.prelu always gives float32");
    const shape = tf.backend_util.assertAndGetBroadcastShape(x.shape, slope.shape);
    const flat = (operand, flatShape) => tf.reshape(tf.broadcastTo(operand, shape), flatShape);
    return tf.reshape(tf.prelu(flat(x, [1, -1]), flat(slope, [-1])), shape);
  },
};
