// The page's half of the browser backend. backend.py calls start, receive, answer, nextPiece and download.
"use strict";

// Browsers from before Float16Array take float16 as its bits.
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

const WORTH_A_FILE = 1 << 19; // bytes

let context;
let device;
let lost; // resolves to the reply for a context that has died
let built; // the last graph, with the tensors that each of its runs uses
let resources = []; // all of it that must be destroyed
let incoming = "";
let outgoing = "";
let bulk = []; // the long outputs of the last run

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

/** Where the browser puts the kind of graph that accelerators are made for. A device option is only a hint. */
async function devicesForConvolution() {
  const builder = new MLGraphBuilder(context);
  const image = builder.input("image", { dataType: "float16", shape: [1, 64, 128, 128] });
  const filter = builder.constant({ dataType: "float16", shape: [64, 64, 3, 3] }, new VIEWS.float16(64 * 64 * 9).fill(1));
  const graph = await builder.build({ result: builder.conv2d(image, filter) });
  const devices = [...(graph.devices ?? [])];
  graph.destroy();
  return devices;
}

function receive(piece) {
  incoming += piece;
}

async function answer(lastPiece, pieceLength) {
  const request = JSON.parse(incoming + lastPiece);
  incoming = "";
  let reply;
  try {
    if (request.graph) await build(request.graph);
    reply = request.feeds ? await dispatch(request.feeds) : { outputs: [] };
  } catch (error) {
    // A dying context rejects what is pending a moment before it says that it is lost.
    const patience = ["InvalidStateError", "UnknownError"].includes(error.name) ? 20 : 0;
    const thrown = { error: error.name, message: error.message };
    reply = await Promise.race([lost, patience ? new Promise((done) => setTimeout(done, patience, thrown)) : thrown]);
  }
  // Only in ASCII do Python and JavaScript agree on the length of a piece.
  const escape = (unit) => "\\u" + unit.charCodeAt(0).toString(16).padStart(4, "0");
  outgoing = JSON.stringify(reply).replace(/[\u0080-\uffff]/g, escape);
  return nextPiece(pieceLength);
}

function nextPiece(length) {
  const piece = outgoing.slice(0, length);
  outgoing = outgoing.slice(length);
  return piece;
}

function keep(resource) {
  resources.push(resource);
  return resource;
}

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
  const read = async ([name, tensor]) => {
    const all = new Uint8Array(await context.readTensor(tensor));
    const data = outbound(oneIfFilled(all, VIEWS[tensor.dataType].BYTES_PER_ELEMENT));
    return { name, dataType: tensor.dataType, shape: tensor.shape, data };
  };
  bulk = [];
  return { outputs: await Promise.all(outputs.map(read)) };
}

function decodeArgument(value, operands) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => decodeArgument(item, operands));
  if ("$operand" in value) return operands.get(value.$operand);
  if ("$bigint" in value) return BigInt(value.$bigint);
  if ("$number" in value) return Number(value.$number);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, decodeArgument(item, operands)]));
}

async function valuesOf({ descriptor, data: { length, base64, offset } }) {
  const View = VIEWS[descriptor.dataType];
  if (base64 === undefined) {
    return new View(await document.querySelector("input").files[0].slice(offset, offset + length).arrayBuffer());
  }
  const decoded = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  const all = new Uint8Array(length);
  all.set(decoded);
  for (let done = decoded.length; done < length; done *= 2) all.copyWithin(done, 0, done); // a single element fills
  return new View(all.buffer);
}

function outbound(bytes) {
  if (bytes.length < WORTH_A_FILE) return { base64: toBase64(bytes) };
  const offset = bulk.reduce((sum, part) => sum + part.length, 0);
  bulk.push(bytes);
  return { offset, length: bytes.length };
}

const link = Object.assign(document.createElement("a"), { download: "outputs" });

function download() {
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob(bulk.splice(0)));
  link.click();
}

function oneIfFilled(bytes, elementLength) {
  for (let i = elementLength; i < bytes.length; i++) if (bytes[i] !== bytes[i - elementLength]) return bytes;
  return bytes.subarray(0, elementLength);
}

function toBase64(bytes) {
  return bytes.toBase64?.() ?? btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}
