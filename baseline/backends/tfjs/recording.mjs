// Running a graph while writing each TensorFlow.js call as a line of JavaScript, for a reproducer.
import { tf, useEngine } from "./engine.mjs";
import { BuiltGraph } from "./graph.mjs";

/**
 * Run a graph on its own inputs and then on each of `laterInputs`, and pass each statement to `write`. After each run
 * comes the statement `await read([...])`, with the output tensors. An error of the engine ends the recording.
 */
export function recordCalls({ graph, laterInputs }, write) {
  const variables = new Map(); // for each tensor, its variable in the script
  let calls = 0;

  function literal(value) {
    if (variables.has(value)) return variables.get(value);
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, literal).join(", ")}]`;
    if (Object.is(value, -0)) return "-0";
    return typeof value === "string" ? JSON.stringify(value) : String(value);
  }

  /** Return a proxy of `api` that writes each call before it makes it. */
  function recording(api, path) {
    const get = (_, name) => {
      if (name === "image") return recording(api.image, `${path}.image`);
      if (typeof api[name] !== "function") return api[name];
      return (...given) => {
        const variable = `t${calls++}`;
        // Write first, because the call may crash the process.
        write(`const ${variable} = ${path}.${name}(${given.map(literal).join(", ")});`);
        const result = api[name](...given);
        if (Array.isArray(result)) result.forEach((part, i) => variables.set(part, `${variable}[${i}]`));
        else variables.set(result, variable);
        return result;
      };
    };
    return new Proxy({}, { get });
  }

  const [api, built] = [tf, new BuiltGraph(graph)];
  const constants = () => [...built.constants.values()];
  useEngine(recording(api, "tf"));
  try {
    for (const inputs of [graph.inputs, ...laterInputs]) {
      // Release tensors as the adapter does, since a fault may depend on which memory is reused.
      write("tf.engine().startScope();");
      api.engine().startScope();
      try {
        write(`await read(${literal(built.compute(inputs))});`);
      } finally {
        api.engine().endScope(constants());
      }
      write(`tf.engine().endScope(${literal(constants())});`);
    }
    if (built.constants.size) write(`tf.dispose(${literal(constants())});`);
  } finally {
    useEngine(api);
    built.dispose();
  }
}
