// The part of the backend `onnxruntime-web` that runs in the page. backend.py calls the exported functions.
import { consoleLines, engineUrl, loadScript } from "../host.mjs";

let options; // for every session
let session; // the latest
let isOffDevice; // whether WebNN has put one of that session's graphs on another device than the chosen one

/** Load the engine from `script`, and run a trivial model. Return that run's `fallback`, and the device's features. */
export async function start(script, sessionOptions, model, feeds) {
  await loadScript(engineUrl(`onnxruntime-web/dist/${script}`));
  ort.env.wasm.numThreads = 1;
  options = sessionOptions;
  const [{ name, deviceType }] = options.executionProviders;
  if (name === "webnn") watchWebnnDevices(deviceType);
  const { fallback } = await run({ model }, feeds);
  // WebGPU's compiled pipelines go with the last session, so this one is never released.
  globalThis.firstSession = session;
  session = undefined;
  return { fallback, features: name === "webgpu" ? [...(await ort.env.webgpu.device).features] : [] };
}

/** Set `isOffDevice` when a graph is built for another device. WebNN takes the device option only as a hint. */
function watchWebnnDevices(wanted) {
  const { build } = MLGraphBuilder.prototype;
  MLGraphBuilder.prototype.build = async function (outputs) {
    const graph = await build.call(this, outputs);
    isOffDevice ||= `${graph.devices ?? "cpu"}` !== wanted;
    return graph;
  };
}

/**
 * Run the latest session, after replacing it if `load` is given. Return its outputs, and a new session's `fallback`.
 * With `load.refuseFallback`, nothing runs if a node would fall back to the CPU.
 */
export async function run(load, feeds) {
  const fallback = load && (await createSession(load.model, load.sizes));
  if (load?.refuseFallback && fallback?.length) return { fallback };
  const tensors = feeds.map(([name, tensor]) => [name, toEngine(tensor)]);
  const results = await session.run(Object.fromEntries(tensors), { logSeverityLevel: 3 });
  const outputs = session.outputNames.map((name) => {
    const { type, dims, data } = results[name];
    return [name, { dataType: type, shape: dims, data }];
  });
  return { fallback, outputs };
}

function toEngine({ dataType, data, shape }) {
  try {
    return new ort.Tensor(dataType, data, shape);
  } catch (error) {
    if (dataType !== "float16") throw error;
    return new ort.Tensor(dataType, new Uint16Array(data.buffer), shape); // old releases take only the bits
  }
}

/** Replace the session, and return the op type of each node that the CPU runs, or "all", or null if not known. */
async function createSession(model, freeDimensionOverrides) {
  const previous = session;
  session = undefined;
  isOffDevice = false;
  await previous?.release();
  if (options.executionProviders[0].name === "wasm") {
    session = await ort.InferenceSession.create(model, options);
    return null;
  }
  // Only the verbose log says where each node runs.
  session = await ort.InferenceSession.create(model, { ...options, freeDimensionOverrides, logSeverityLevel: 0 });
  return isOffDevice ? "all" : cpuNodes(consoleLines.splice(0));
}

/** Return the op types that a verbose log lists under the CPU's provider, or "all", or null if it lists no provider. */
function cpuNodes(lines) {
  let provider;
  const found = [];
  for (const line of lines) {
    const text = /VerifyEachNodeIsAssignedToAnEp\] +(.*)/.exec(line)?.[1] ?? "";
    const heading = /^(All nodes|Node\(s\)) placed on \[(\w+)\]\. Number of nodes: (\d+)/.exec(text);
    if (heading) provider = heading[2];
    if (provider !== "CPUExecutionProvider") continue;
    if (heading?.[1] === "All nodes") return "all"; // it then lists none
    if (!heading) found.push(...(/^(\S+) \(/.exec(text)?.slice(1) ?? []));
  }
  return provider ? found : null;
}
