// Converting tensors and numbers between the protocol's encoding and TensorFlow.js.
import { tf, Unsupported } from "./engine.mjs";

const MIN_BINARY_ELEMENTS = 256; // smaller tensors stay in the JSON line

/** Return a request's tensor as an engine tensor. uint8 becomes bool; graph.mjs declines graphs where that matters. */
export function decodeTensor({ descriptor: { dataType, shape }, data }, stored) {
  const size = shape.reduce((product, length) => product * length, 1);
  const decode = (View, convert) => {
    if (Array.isArray(data)) return View.from(data, convert);
    if (ArrayBuffer.isView(data)) return data.map(convert);
    return typeof data === "object" ? new View(stored(data.tensor)).map(convert) : new View(size).fill(convert(data));
  };
  if (dataType === "float32") return tf.tensor(decode(Float32Array, Number), shape, "float32");
  if (dataType === "int32") return tf.tensor(decode(Int32Array, Number), shape, "int32");
  if (dataType === "uint8") return tf.tensor(decode(Uint8Array, (value) => Number(value) !== 0), shape, "bool");
  throw unsupportedType(dataType);
}

/** Return the error that declines a graph for its data type. */
export function unsupportedType(dataType) {
  return new Unsupported(`TensorFlow.js has no data type ${dataType}`);
}

/** Return an engine tensor encoded for a reply. The values of a large one are added to `outgoing`. */
export function encodeTensor(tensor, outgoing) {
  const values = tensor.dataSync();
  // A faulty kernel may give too few values, or an array of another type. Sent as JSON, that gets a clear message.
  const View = { float32: Float32Array, int32: Int32Array, bool: Uint8Array }[tensor.dtype];
  const binary = values.length >= MIN_BINARY_ELEMENTS && values.length === tensor.size && values instanceof View;
  return {
    descriptor: { dataType: tensor.dtype === "bool" ? "uint8" : tensor.dtype, shape: tensor.shape },
    data: binary ? { tensor: outgoing.store(values, tensor.shape) } : Array.from(values, encodeNumber),
  };
}

function encodeNumber(value) {
  if (Object.is(value, -0)) return "-0";
  return Number.isFinite(value) ? value : String(value);
}

/** Cast a numeric option to an operand's type as the spec does: to nearest, ties to even, clamped for integers. */
export function castOption(operand, option) {
  const number = Number(option);
  if (operand.dtype === "float32") return Math.fround(number);
  const clamped = Math.min(Math.max(number, -(2 ** 31)), 2 ** 31 - 1);
  return (Math.abs(clamped % 1) === 0.5 ? 2 * Math.round(clamped / 2) : Math.round(clamped)) || 0;
}
