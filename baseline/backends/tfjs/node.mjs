// Loading TensorFlow.js in Node.js.
import { createRequire } from "node:module";
import { join } from "node:path";
import { format } from "node:util";
import { notePrinted, useEngine } from "./engine.mjs";

/** Load the engine with its "cpu" or "wasm" backend from a node_modules folder, and return its version. */
export async function load(kind, modules) {
  // Standard output belongs to the protocol. Emscripten binds these methods as it loads, so this comes first.
  console.log = console.info = console.warn = console.error = (...parts) => {
    const line = format(...parts);
    notePrinted(line);
    process.stderr.write(`${line}\n`);
  };
  const require = createRequire(import.meta.url);
  const tf = require(join(modules, "@tensorflow/tfjs-core"));
  require(join(modules, `@tensorflow/tfjs-backend-${kind}`));
  tf.env().set("IS_NODE", kind !== "cpu"); // else the cpu backend prints an advertisement for tfjs-node
  if (!(await tf.setBackend(kind))) throw new Error(`the ${kind} backend did not initialize`);
  useEngine(tf);
  return tf.version_core;
}
