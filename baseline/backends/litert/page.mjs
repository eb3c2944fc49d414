// The part of the backend litert-web that runs in the page. web.py calls these functions.
import { consoleLines, engineUrl, importMap } from "../host.mjs";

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

/** Compile a model, and decline it if any of it would run on the CPU. */
async function compile(flatbuffer, options) {
  model?.delete();
  model = undefined;
  model = await litert.loadAndCompile(flatbuffer, options);
  // isFullyAccelerated is also true when XNNPACK takes the rest on the CPU. Only the delegate's log tells.
  const start = consoleLines.findIndex((line) => line.includes("not supported by GPU delegate"));
  if (start < 0 && model.isFullyAccelerated) return;
  const reason = start < 0 ? "" : `: ${consoleLines[start + 1]}`;
  throw Object.assign(new Error(`LiteRT.js leaves a builtin to the CPU${reason}`), { name: "Unsupported" });
}
