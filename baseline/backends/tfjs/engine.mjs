// Loading TensorFlow.js, and recognizing the errors by which it says that something is not supported.
import { createRequire } from "node:module";
import { join } from "node:path";
import { format } from "node:util";

/** Thrown to decline a graph. The message says what the engine lacks. */
export class Unsupported extends Error {}

/** The engine's API, once `load` has finished. */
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

/** Load the engine with its "cpu" or "wasm" backend from a node_modules folder, and return its version. */
export async function load(kind, modules) {
  // Standard output belongs to the protocol. Emscripten binds these methods as it loads, so this comes first.
  console.log = console.info = console.warn = console.error = (...parts) => {
    printed.push(format(...parts));
    process.stderr.write(`${printed.at(-1)}\n`);
  };
  const require = createRequire(import.meta.url);
  tf = require(join(modules, "@tensorflow/tfjs-core"));
  require(join(modules, `@tensorflow/tfjs-backend-${kind}`));
  tf.env().set("IS_NODE", kind !== "cpu"); // else the cpu backend prints an advertisement for tfjs-node
  if (!(await tf.setBackend(kind))) throw new Error(`the ${kind} backend did not initialize`);
  return tf.version_core;
}

/** Replace `tf` with `wrap(tf)` for all operators. trace.mjs records calls in this way. */
export function intercept(wrap) {
  tf = wrap(tf);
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
