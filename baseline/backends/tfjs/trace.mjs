// Runs a graph and prints each TensorFlow.js call as a line of JavaScript, for a reproducer.
// Usage: node trace.mjs cpu|wasm NODE_MODULES < case.json
import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { intercept, load, tf, Unsupported } from "./engine.mjs";
import { BuiltGraph } from "./graph.mjs";

const variables = new Map(); // for each tensor, its variable in the printed script
let calls = 0;

function literal(value) {
  if (variables.has(value)) return variables.get(value);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, literal).join(", ")}]`;
  if (Object.is(value, -0)) return "-0";
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

/** Return a proxy of `api` that prints each call before it makes it. */
function recording(api, path) {
  const get = (_, name) => {
    if (name === "image") return recording(api.image, `${path}.image`);
    if (typeof api[name] !== "function") return api[name];
    return (...given) => {
      const variable = `t${calls++}`;
      // Print first, because the call may crash the process.
      write(`const ${variable} = ${path}.${name}(${given.map(literal).join(", ")});`);
      const result = api[name](...given);
      if (Array.isArray(result)) result.forEach((part, i) => variables.set(part, `${variable}[${i}]`));
      else variables.set(result, variable);
      return result;
    };
  };
  return new Proxy({}, { get });
}

function write(line) {
  const bytes = Buffer.from(`${line}\n`);
  for (let done = 0; done < bytes.length; ) done += writeSync(1, bytes, done);
}

const { graph, laterInputs, printsOutputs } = await json(process.stdin);
await load(...process.argv.slice(2));
const engine = tf.engine();
intercept((api) => recording(api, "tf"));
const built = new BuiltGraph(graph);
const constants = () => literal([...built.constants.values()]);
for (const inputs of [graph.inputs, ...laterInputs]) {
  // Release tensors as the adapter does, since a fault may depend on which memory is reused.
  write("tf.engine().startScope();");
  engine.startScope();
  try {
    write(`${literal(built.compute(inputs))}.forEach(${printsOutputs ? "show" : "list"});`);
  } catch (error) {
    process.exit(error instanceof Unsupported ? 3 : 1);
  }
  engine.endScope([...built.constants.values()]);
  write(`tf.engine().endScope(${constants()});`);
}
if (built.constants.size) write(`tf.dispose(${constants()});`);
