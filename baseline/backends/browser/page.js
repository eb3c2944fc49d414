// The part of the browser backend that runs in the page. backend.py calls start, devicesForConvolution, answer and
// download. messages.py defines the format of graphs and tensors.
"use strict";

// The typed array for each data type. Browsers without Float16Array take the bits of float16 in a Uint16Array.
const VIEWS = {
  float32: Float32Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int4: Uint8Array,
  uint4: Uint8Array,
};

const MIN_FILE_BYTES = 1 << 19; // from this total on, outputs are downloaded, since the DevTools pipe is slow

let context;
let device;
let lost; // a promise of the reply to give once the context is lost
let built; // the last graph, with the tensors that each of its runs uses
let resources = []; // that graph and its tensors, which must be destroyed
let toDownload = []; // the bytes of the last run's outputs, if they are large

/** Create the context, and return the browser's name and limits, or else a `problem`. */
async function start(wanted) {
  device = wanted;
  if (!navigator.ml) return { problem: "navigator.ml is missing" };
  try {
    // The spec has replaced deviceType with `accelerated`; browsers read one or the other.
    context = await navigator.ml.createContext({ deviceType: device, accelerated: device !== "cpu" });
  } catch (error) {
    return { problem: `createContext() threw ${error.name} (${error.message})` };
  }
  lost = context.lost.then((info) => ({ lost: info.message }));
  const brands = navigator.userAgentData?.brands.map(({ brand }) => brand) ?? [];
  const name = brands.find((brand) => /Google Chrome|Edge/.test(brand)) ?? "Chromium";
  return { name, limits: JSON.stringify(context.opSupportLimits()) };
}

/** Return the devices that the browser chooses for a large float16 convolution. The device option is only a hint. */
async function devicesForConvolution() {
  const builder = new MLGraphBuilder(context);
  const image = builder.input("image", { dataType: "float16", shape: [1, 64, 128, 128] });
  const filter = builder.constant({ dataType: "float16", shape: [64, 64, 3, 3] }, new VIEWS.float16(64 * 64 * 9).fill(1));
  const graph = await builder.build({ result: builder.conv2d(image, filter) });
  const devices = [...(graph.devices ?? [])];
  graph.destroy();
  return devices;
}

/** Build the request's graph if it has one, run the last graph on its feeds if it has any, and return JSON text. */
async function answer(text) {
  const request = JSON.parse(text);
  let reply;
  try {
    if (request.graph) await build(request.graph);
    reply = request.feeds ? await dispatch(request.feeds) : { outputs: [] };
  } catch (error) {
    // A context rejects its pending promises just before it reports that it is lost, so wait briefly for that report.
    const delay = ["InvalidStateError", "UnknownError"].includes(error.name) ? 20 : 0;
    const thrown = { error: error.name, message: error.message };
    reply = await Promise.race([lost, delay ? new Promise((done) => setTimeout(done, delay, thrown)) : thrown]);
  }
  return JSON.stringify(reply);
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
  for (const source of sources) {
    const { name, descriptor, data } = source;
    operands.set(name, data ? builder.constant(descriptor, await valuesOf(source)) : builder.input(name, descriptor));
  }
  for (const call of calls) {
    const results = [builder[call.method](...decodeArgument(call.arguments, operands))].flat();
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
    Promise.all(feeds.map(({ name }) => allocate(name, "writable"))),
    Promise.all([...new Set(built.outputs)].map((name) => allocate(name, "readable"))),
  ]);
  for (const feed of feeds) context.writeTensor(tensors.get(feed.name), await valuesOf(feed));
  context.dispatch(graph, Object.fromEntries(inputs), Object.fromEntries(outputs));
  const read = async ([, tensor]) => {
    return oneIfFilled(new Uint8Array(await context.readTensor(tensor)), VIEWS[tensor.dataType].BYTES_PER_ELEMENT);
  };
  const results = await Promise.all(outputs.map(read));
  const isLarge = results.reduce((sum, bytes) => sum + bytes.length, 0) >= MIN_FILE_BYTES;
  toDownload = isLarge ? results : [];
  let end = 0;
  const encode = ([name, { dataType, shape }], i) => {
    const { length } = results[i];
    end += length;
    const data = isLarge ? { offset: end - length, length } : { base64: toBase64(results[i]) };
    return { name, dataType, shape, data };
  };
  return { outputs: outputs.map(encode) };
}

/** Return an argument with operands, BigInts and non-finite numbers in place of the tagged objects for them. */
function decodeArgument(value, operands) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => decodeArgument(item, operands));
  if ("$operand" in value) return operands.get(value.$operand);
  if ("$bigint" in value) return BigInt(value.$bigint);
  if ("$number" in value) return Number(value.$number);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decodeArgument(item, operands)]));
}

/** Return a tensor's typed array, from its base64 or from the file that backend.py gave to the page's input. */
async function valuesOf({ descriptor, data: { length, base64, offset } }) {
  const View = VIEWS[descriptor.dataType];
  if (base64 === undefined) {
    return new View(await document.querySelector("input").files[0].slice(offset, offset + length).arrayBuffer());
  }
  const decoded = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  const all = new Uint8Array(length);
  all.set(decoded);
  for (let done = decoded.length; done < length; done *= 2) all.copyWithin(done, 0, done); // repeat a single element
  return new View(all.buffer);
}

const link = Object.assign(document.createElement("a"), { download: "outputs" });

/** Start a download of the last run's large outputs, joined in order. */
function download() {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob(toDownload.splice(0)));
  link.click();
}

/** Return only the first element's bytes if all elements are equal, and otherwise all the bytes. */
function oneIfFilled(bytes, elementLength) {
  for (let i = elementLength; i < bytes.length; i++) if (bytes[i] !== bytes[i - elementLength]) return bytes;
  return bytes.subarray(0, elementLength);
}

function toBase64(bytes) {
  return bytes.toBase64?.() ?? btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
