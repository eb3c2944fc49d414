// The TensorFlow.js API that the operators call, and the errors by which it says that something is not supported.
// This module and the operators run both in Node.js and in a page, so they use nothing that only one of them has.

/** Thrown to decline a graph. The message says what the engine lacks. */
export class Unsupported extends Error {
  name = "Unsupported";
}

/** The engine's API, once `useEngine` has been called. */
export let tf;

const LIMIT = new RegExp(
  [
    "not (yet )?(been )?(supported|implemented|registered)",
    "does not support",
    "only .*support",
    "(unknown|unsupported).* dtype",
    "XNN status.*Got status 4", // XNNPACK's unsupported_parameter, as for a rank above 6
    "either strides or dilations",
    "must be \\w+ tensor, but got",
  ].join("|"),
  "i",
);

let printed = [];

/** Make all operators call `api`, which is the engine or a proxy that records its calls. */
export function useEngine(api) {
  tf = api;
}

/** Keep a line that the engine printed, for `decliningOnLimits`. */
export function notePrinted(line) {
  printed.push(line);
}

/**
 * Return `run()`, or throw Unsupported if the engine reports one of its limits. The wasm kernels only print such a
 * report, and leave their output unwritten, so the printed lines are checked too.
 */
export function decliningOnLimits(run) {
  printed = [];
  let result;
  try {
    result = run();
  } catch (error) {
    throw LIMIT.test(error.message) ? new Unsupported(error.message) : error;
  }
  const refusal = printed.find((line) => LIMIT.test(line));
  if (refusal) throw new Unsupported(refusal);
  const failure = printed.find((line) => line.startsWith("XNN status"));
  if (failure) throw new Error(failure);
  return result;
}
