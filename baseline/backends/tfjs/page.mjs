// The part of the backends tfjs-webgl and tfjs-webgpu that runs in the page. web.py calls these functions.
import { engineUrl, loadScript, VIEWS } from "../host.mjs";
import { tf, Unsupported, useEngine } from "./engine.mjs";
import { BuiltGraph } from "./graph.mjs";
import { recordCalls } from "./recording.mjs";

let built;

/** Load the engine's scripts, set its flags, and start its "webgl" or "webgpu" backend. */
export async function start(kind, scripts, flags) {
  for (const script of scripts) await loadScript(engineUrl(script));
  useEngine(globalThis.tf);
  for (const [flag, value] of Object.entries(flags)) tf.env().set(flag, value);
  if (!tf.findBackendFactory(kind) || !(await tf.setBackend(kind))) {
    throw new Error(`the ${kind} backend of TensorFlow.js did not start, so this browser may lack a GPU adapter`);
  }
  if (kind === "webgl" && !tf.env().getBool("WEBGL_RENDER_FLOAT32_ENABLED")) {
    throw new Error("this browser's WebGL cannot render to float32 textures, so TensorFlow.js would use float16");
  }
}

/** Run `graph`, or the last graph again if it is null, on a list of inputs, and return its outputs in order. */
export async function run(graph, tensors) {
  const encode = ({ name, constant, tensor: { data, ...descriptor } }) => [name, { descriptor, data, constant }];
  const inputs = Object.fromEntries(tensors.map(encode));
  if (graph) {
    built?.dispose();
    built = new GpuGraph({ ...graph, inputs });
  }
  try {
    return await built.run(inputs, download);
  } catch (error) {
    submitPending();
    throw error;
  }
}

/** Run a case, and return the statements that it took, up to any call that threw. Throw only if it is declined. */
export function record(request) {
  const statements = [];
  try {
    recordCalls(JSON.parse(request), (statement) => statements.push(statement));
  } catch (error) {
    if (error instanceof Unsupported) throw error;
  } finally {
    submitPending();
  }
  return statements;
}

/** Submit the WebGPU commands of a graph that was not read. One that is invalid would void the next graph's too. */
function submitPending() {
  const backend = tf.backend();
  if (!backend.commandEncoder) return;
  backend.endComputePassEncoder();
  backend.submitQueue();
}

async function download(tensor) {
  const dataType = tensor.dtype === "bool" ? "uint8" : tensor.dtype;
  const values = await tensor.data();
  // A cast that needs no shader keeps its input's kind of array.
  const data = values instanceof VIEWS[dataType] ? values : VIEWS[dataType].from(values);
  return { dataType, shape: tensor.shape, data };
}

/** A graph that is declined if the engine computes any of it on the CPU. */
class GpuGraph extends BuiltGraph {
  outputsFrom(operands) {
    const backend = tf.backend();
    const inputData = new Set([...operands.values()].map((tensor) => tensor.dataId));
    // Even with CPU forwarding off, some kernels download their input and run in JavaScript, as tile does at rank 6.
    backend.readSync = () => {
      const operation = tf.engine().state.activeScope.name.replace("__op", "");
      throw new Unsupported(`TensorFlow.js computes tf.${operation} on the CPU for these operands`);
    };
    try {
      const outputs = super.outputsFrom(operands);
      // A shader's result has no `values` until it is read. A view of an input, as from reshape, needs no shader.
      const storage = backend.texData ?? backend.tensorMap;
      if (outputs.some(({ dataId }) => !inputData.has(dataId) && storage.get(dataId).values)) {
        throw new Unsupported("TensorFlow.js computes an output on the CPU");
      }
      return outputs;
    } finally {
      delete backend.readSync;
    }
  }
}
