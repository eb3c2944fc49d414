// Tensors and numbers, between the protocol's JSON and the engine.
import { tf, Unsupported } from "./engine.mjs";

const WORTH_STORING = 256; // elements

/** WebNN's truth values are uint8 and the engine's are bool. Any other use of uint8 is declined by graph.mjs. */
export function decodeTensor({ descriptor: { dataType, shape }, data }, stored) {
  const size = shape.reduce((product, length) => product * length, 1);
  const decode = (View, convert) => {
    if (Array.isArray(data)) return View.from(data, convert);
    return typeof data === "object" ? new View(stored(data.tensor)).map(convert) : new View(size).fill(convert(data));
  };
  if (dataType === "float32") return tf.tensor(decode(Float32Array, Number), shape, "float32");
  if (dataType === "int32") return tf.tensor(decode(Int32Array, Number), shape, "int32");
  if (dataType === "uint8") return tf.tensor(decode(Uint8Array, (value) => Number(value) !== 0), shape, "bool");
  throw lacks(dataType);
}

export function lacks(dataType) {
  return new Unsupported(`TensorFlow.js has no data type ${dataType}`);
}

export function encodeTensor(tensor, outgoing) {
  const values = tensor.dataSync();
  // A faulty kernel may give too few values, or an array of another type. The runner names that best in JSON.
  const View = { float32: Float32Array, int32: Int32Array, bool: Uint8Array }[tensor.dtype];
  const binary = values.length >= WORTH_STORING && values.length === tensor.size && values instanceof View;
  return {
    descriptor: { dataType: tensor.dtype === "bool" ? "uint8" : tensor.dtype, shape: tensor.shape },
    data: binary ? { tensor: outgoing.store(values, tensor.shape) } : Array.from(values, encodeNumber),
  };
}

function encodeNumber(value) {
  if (Object.is(value, -0)) return "-0";
  return Number.isFinite(value) ? value : String(value);
}

/** The spec's cast of an option to an operand's type: to nearest, ties to even, and clamped for integers. */
export function optionFor(operand, option) {
  const number = Number(option);
  if (operand.dtype === "float32") return Math.fround(number);
  const clamped = Math.min(Math.max(number, -(2 ** 31)), 2 ** 31 - 1);
  return (Math.abs(clamped % 1) === 0.5 ? 2 * Math.round(clamped / 2) : Math.round(clamped)) || 0;
}
