// The part of the backend litert-web that runs in the page. web.py calls these functions.
import { consoleLines, engineUrl, importMap } from "../host.mjs";

class Unsupported extends Error {
  name = "Unsupported";
}

let litert, model;

/** Load LiteRT.js and its WebAssembly module. */
export async function start() {
  importMap({ "@litertjs/wasm-utils": engineUrl("@litertjs/wasm-utils/dist/index.js") });
  litert = await import(engineUrl("@litertjs/core/dist/index.js"));
  // Without JSPI, a model that downloads a tensor while it runs throws "Asyncify is not defined".
  await litert.loadLiteRt(engineUrl("@litertjs/core/wasm/"), { jspi: true });
  if (!(await litert.getWebGpuDevice())) throw new Error("LiteRT.js found no WebGPU adapter in this browser");
}

/** Compile `flatbuffer` unless it is null, run the model, and return its outputs in order. */
export async function run(flatbuffer, options, inputs) {
  if (flatbuffer) await compile(flatbuffer, options);
  const tensors = inputs.map(({ data, shape }) => new litert.Tensor(data, shape));
  try {
    const results = await model.run([...tensors]);
    tensors.push(...results);
    const outputs = [];
    for (const result of results) {
      outputs.push({ dataType: result.type.dtype, shape: result.type.layout.dimensions, data: await result.data() });
    }
    return outputs;
  } finally {
    for (const tensor of tensors) tensor.delete();
  }
}

/** Compile a model, and decline it if the GPU delegate does not take all of it, whether or not the rest compiles. */
async function compile(flatbuffer, options) {
  model?.delete();
  model = undefined;
  try {
    model = await litert.loadAndCompile(flatbuffer, options);
  } catch (error) {
    // After a WebAssembly trap, the page must be renewed, so that error is never hidden.
    if (!(error instanceof WebAssembly.RuntimeError)) declineIfRefused();
    throw error;
  }
  declineIfRefused();
  if (!model.isFullyAccelerated) throw new Unsupported("LiteRT.js leaves part of the model to the CPU");
}

// isFullyAccelerated is also true when XNNPACK takes on the CPU what the GPU delegate refused. Only the log tells.
function declineIfRefused() {
  const heading = consoleLines.findIndex((line) => line.includes("not supported by GPU delegate"));
  if (heading >= 0) throw new Unsupported(`LiteRT.js leaves a builtin to the CPU: ${consoleLines[heading + 1]}`);
}
