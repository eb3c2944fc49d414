// The program that answers line protocol requests with TensorFlow.js. relay.py starts it, and sends only valid graphs.
// Usage: node main.mjs cpu|wasm NODE_MODULES
import { Unsupported } from "./engine.mjs";
import { BuiltGraph } from "./graph.mjs";
import { load } from "./node.mjs";
import { encodeTensor } from "./tensors.mjs";
import { Outgoing, requests, send } from "./wire.mjs";

const [kind, modules] = process.argv.slice(2);
let built;

async function answer({ graph, inputs }, stored, outgoing) {
  try {
    if (graph) {
      built?.dispose();
      built = new BuiltGraph(graph);
    }
    const outputs = await built.run(graph?.inputs ?? inputs, (tensor) => encodeTensor(tensor, outgoing), stored);
    return { outputs: Object.fromEntries(outputs.map((output, i) => [built.graph.outputs[i], output])) };
  } catch (error) {
    if (error instanceof Unsupported) return { unsupported: error.message };
    // After a WebAssembly trap the heap may be corrupt, so crash, and let the next case get a new process.
    if (error instanceof WebAssembly.RuntimeError || !(error instanceof Error)) throw error;
    return { error: { type: error.name, message: error.message } };
  }
}

const version = await load(kind, modules).catch((error) => {
  send({ unavailable: `TensorFlow.js did not load from ${modules}: ${error.message.split("\n")[0]}` });
});
if (version) {
  // Emscripten's handlers rethrow from its minified source, which Node would print in full.
  process.removeAllListeners("uncaughtException").removeAllListeners("unhandledRejection");
  process.on("uncaughtException", (error) => {
    process.stderr.write(`${String(error?.stack ?? error).split("\n", 4).join("\n")}\n`);
    process.exit(1);
  });
  const engine = { name: "TensorFlow.js", version, settings: { backend: kind, node: process.versions.node } };
  send({ engine, accepts: ["runs", "safetensors", "reproduce"] });
  for await (const [request, stored] of requests(process.stdin)) {
    const outgoing = new Outgoing();
    send({ id: request.id, ...(await answer(request, stored, outgoing)) }, outgoing);
  }
}
