// Prints the engine calls that graphs become, for a reproducer: node trace.mjs cpu|wasm NODE_MODULES < cases.json
import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { intercept, load, tf, Unsupported } from "./engine.mjs";
import { BuiltGraph } from "./graph.mjs";

const variables = new Map(); // by tensor
let calls = 0;

function literal(value) {
  if (variables.has(value)) return variables.get(value);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, literal).join(", ")}]`;
  if (Object.is(value, -0)) return "-0";
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

function recording(api, path) {
  const get = (_, name) => {
    if (name === "image") return recording(api.image, `${path}.image`);
    if (typeof api[name] !== "function") return api[name];
    return (...given) => {
      const variable = `t${calls++}`;
      // The line goes out before the call, which may be the one that ends the process.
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

const cases = await json(process.stdin);
await load(...process.argv.slice(2));
const engine = tf.engine();
intercept((api) => recording(api, "tf"));
for (const [i, { graph, laterInputs }] of cases.entries()) {
  const isLast = i === cases.length - 1;
  const built = new BuiltGraph(graph);
  write(isLast ? "const runs = [];" : "try { // this must run first");
  try {
    for (const inputs of [graph.inputs, ...laterInputs]) {
      // Memory is released as the adapter does it, since a fault may depend on what is reused.
      write("tf.engine().startScope();");
      engine.startScope();
      try {
        const outputs = built.compute(inputs);
        write(`${isLast ? "runs.push" : "void "}(${literal(outputs)}.map(read));`);
        outputs.forEach((tensor) => tensor.dataSync());
      } finally {
        engine.endScope([...built.constants.values()]);
      }
      write(`tf.engine().endScope(${literal([...built.constants.values()])});`);
    }
    if (built.constants.size && !isLast) write(`tf.dispose(${literal([...built.constants.values()])});`);
  } catch (error) {
    if (isLast) process.exit(error instanceof Unsupported ? 3 : 1);
  }
  built.dispose();
  write(isLast ? "show(runs);" : "} catch (error) { console.log(error); }\n");
}
