// The part of the backend `browser` that runs in the page. backend.py calls the exported functions.
import { reportLost, VIEWS } from "../host.mjs";

let context;
let device;
let built; // the last graph, with the tensors that each of its runs uses
let resources = []; // that graph and its tensors, which must be destroyed

/** Create the context, and return its limits, or else a `problem`. */
export async function start(wanted) {
  device = wanted;
  if (!navigator.ml) return { problem: "navigator.ml is missing" };
  try {
    // The spec has replaced deviceType with `accelerated`; browsers read one or the other.
    context = await navigator.ml.createContext({ deviceType: device, accelerated: device !== "cpu" });
  } catch (error) {
    return { problem: `createContext() threw ${error.name} (${error.message})` };
  }
  context.lost.then(({ message }) => reportLost(`the WebNN context was lost: ${message}`));
  return { limits: JSON.stringify(context.opSupportLimits()) };
}

/** Return the devices that the browser chooses for a large float16 convolution. The device option is only a hint. */
export async function devicesForConvolution() {
  const builder = new MLGraphBuilder(context);
  const image = builder.input("image", { dataType: "float16", shape: [1, 64, 128, 128] });
  const ones = new VIEWS.float16(64 * 64 * 9).fill(1);
  const filter = builder.constant({ dataType: "float16", shape: [64, 64, 3, 3] }, ones);
  const graph = await builder.build({ result: builder.conv2d(image, filter) });
  const devices = [...(graph.devices ?? [])];
  graph.destroy();
  return devices;
}

/** Build `graph` if there is one, and then run the last graph on `feeds` if there are any. */
export async function run(graph, feeds) {
  if (graph) await build(graph);
  return feeds ? dispatch(feeds) : { outputs: {} };
}

/** Return a graph or tensor, after listing it to be destroyed when the next graph is built. */
function keep(resource) {
  resources.push(resource);
  return resource;
}

/** Build a graph from its builder calls, in place of the previous one. */
async function build({ sources, calls, outputs }) {
  for (const resource of resources.splice(0)) resource.destroy();
  const builder = new MLGraphBuilder(context);
  const operands = new Map();
  for (const [name, { dataType, shape, data }] of sources) {
    operands.set(name, data ? builder.constant({ dataType, shape }, data) : builder.input(name, { dataType, shape }));
  }
  for (const call of calls) {
    const results = [builder[call.method](...withOperands(call.arguments, operands))].flat();
    call.outputs.forEach((name, i) => operands.set(name, results[i]));
  }
  const graph = keep(await builder.build(Object.fromEntries(outputs.map((name) => [name, operands.get(name)]))));
  built = { graph, operands, outputs, tensors: new Map() };
}

/** Run the last graph and return its outputs. If it would not run on the chosen device alone, return its devices. */
async function dispatch(feeds) {
  const { graph, operands, tensors } = built;
  const devices = [...(graph.devices ?? ["cpu"])];
  if (devices.some((used) => used !== device) || !devices.length) return { devices };
  const allocate = async (name, usage) => {
    const { dataType, shape } = operands.get(name);
    if (!tensors.has(name)) tensors.set(name, keep(await context.createTensor({ dataType, shape, [usage]: true })));
    return [name, tensors.get(name)];
  };
  const [inputs, outputs] = await Promise.all([
    Promise.all(Object.keys(feeds).map((name) => allocate(name, "writable"))),
    Promise.all([...new Set(built.outputs)].map((name) => allocate(name, "readable"))),
  ]);
  for (const [name, tensor] of inputs) context.writeTensor(tensor, feeds[name].data);
  context.dispatch(graph, Object.fromEntries(inputs), Object.fromEntries(outputs));
  const read = async ([name, tensor]) => {
    return [name, { dataType: tensor.dataType, shape: tensor.shape, data: await context.readTensor(tensor) }];
  };
  return { outputs: Object.fromEntries(await Promise.all(outputs.map(read))) };
}

/** Return an argument with each {$operand: name} replaced by that operand. */
function withOperands(value, operands) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => withOperands(item, operands));
  if ("$operand" in value) return operands.get(value.$operand);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withOperands(item, operands)]));
}
