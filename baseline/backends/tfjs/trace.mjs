// The program that runs a graph and prints each TensorFlow.js call as a line of JavaScript, for a reproducer.
// Usage: node trace.mjs cpu|wasm NODE_MODULES < case.json
import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { Unsupported } from "./engine.mjs";
import { load } from "./node.mjs";
import { recordCalls } from "./recording.mjs";

function write(line) {
  const bytes = Buffer.from(`${line}\n`);
  for (let done = 0; done < bytes.length; ) done += writeSync(1, bytes, done);
}

const request = await json(process.stdin);
await load(...process.argv.slice(2));
try {
  recordCalls(request, write);
} catch (error) {
  process.exit(error instanceof Unsupported ? 3 : 1);
}
