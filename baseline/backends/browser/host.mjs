// The page's side of host.py. It calls an adapter's functions, and watches for the failures that engines do not report.
// In the page, an adapter's modules are in the folder adapter/, so they import this one as "../host.mjs".
import { decode, encode } from "./values.mjs";

export { VIEWS } from "./values.mjs";

/** What has been printed to the console during the current call. */
export const consoleLines = [];

const MAX_REPORTED_LINES = 200;
const SOFTWARE = /swiftshader|llvmpipe|lavapipe|softpipe|basic render|\bwarp\b/i;

const devices = new Set(); // the WebGPU devices in use
let graphicsAdapter; // {name, isSoftware} of the latest WebGPU device or WebGL context
let dispatches = 0; // in the current call
let gpuError; // the first in the current call
let broken; // the reply to give once the page cannot be used any more
let interrupt = () => {}; // ends the wait for the current call

/** Return the address of a file in one of the engine's npm packages, given as "package/path". */
export const engineUrl = (path) => new URL(`engine/${path}`, import.meta.url).href;

/** Load a script that is not a module. */
export function loadScript(src) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error(`${src.replace(engineUrl(""), "")} did not load`));
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

/** Tell the browser the address of each bare module name that is imported from now on. */
export function importMap(imports) {
  const textContent = JSON.stringify({ imports });
  document.head.append(Object.assign(document.createElement("script"), { type: "importmap", textContent }));
}

/** End the current call and all later ones as a crash, because the engine's device or context is gone. */
export function reportLost(message) {
  broken = { lost: message };
  interrupt();
}

/** Call a function that an adapter's module exports. The request and the reply are JSON text. */
async function callAdapter(text) {
  const request = JSON.parse(text);
  consoleLines.length = dispatches = 0;
  gpuError = undefined;
  const unlessBroken = (work) => Promise.race([new Promise((resolve) => (interrupt = resolve)), work]);
  const reply = broken ?? (await unlessBroken(attempt(request)));
  if (!broken) await unlessBroken(pendingEvents(reply));
  const observed = { dispatches, gpuError, graphicsAdapter, console: consoleLines.slice(-MAX_REPORTED_LINES) };
  return JSON.stringify({ ...broken, ...reply, ...observed });
}

async function attempt({ module, name, args }) {
  try {
    const adapter = await import(`./adapter/${module}`);
    return { result: await encode(await adapter[name](...(await decode(args)))) };
  } catch (error) {
    return { error: describe(error) };
  }
}

/** Wait until the events that a call has caused are delivered, so that they are not blamed on the next call. */
async function pendingEvents({ error }) {
  // The GPU process answers in order, so its errors arrive before this.
  await Promise.allSettled([...devices].map((device) => device.queue.onSubmittedWorkDone()));
  // A WebNN context rejects its pending promises just before it reports that it is lost.
  const mayBeLost = ["InvalidStateError", "UnknownError"].includes(error?.name);
  await (mayBeLost ? new Promise((resolve) => setTimeout(resolve, 20)) : scheduler.postTask(() => {}));
}

/** Return the name and message of anything thrown. WebAssembly code may throw a bare number. */
function describe(error) {
  const name = error?.name ?? (typeof error === "object" && error?.constructor.name);
  return { name: name || "Error", message: `${error?.message ?? error}` };
}

/** End the current call with an error that nothing caught. The engine may be waiting for the work that threw it. */
function reportUncaught(error) {
  broken ??= { error: describe(error), needsNewPage: true };
  interrupt();
}

/** Have `observe(result, receiver, args)` called after each call of a method, if the browser has the class. */
function after(Class, method, observe) {
  const original = Class?.prototype[method];
  if (!original) return;
  Class.prototype[method] = function (...args) {
    const result = original.apply(this, args);
    observe(result, this, args);
    return result;
  };
}

function watchDevice(device, adapter) {
  const { vendor, architecture, description, isFallbackAdapter } = adapter.info ?? {};
  const name = description || `${vendor ?? "unknown"} ${architecture ?? ""}`.trim();
  const isSoftware = Boolean(isFallbackAdapter ?? adapter.isFallbackAdapter) || SOFTWARE.test(name);
  graphicsAdapter = { name, isSoftware };
  devices.add(device);
  device.addEventListener("uncapturederror", ({ error }) => (gpuError ??= describe(error)));
  device.lost.then(({ reason, message }) => {
    devices.delete(device);
    if (reason !== "destroyed") reportLost(`the WebGPU device was lost: ${message}`);
  });
}

function watchWebgl(context, canvas, [kind]) {
  if (!context || !kind.includes("webgl")) return;
  const unmasked = context.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL;
  const name = context.getParameter(unmasked ?? context.RENDERER);
  graphicsAdapter = { name, isSoftware: SOFTWARE.test(name) };
  canvas.addEventListener("webglcontextlost", () => reportLost("the WebGL context was lost"));
}

/** Do what WebAssembly.instantiateStreaming does, but compile each file only once for all frames. */
async function instantiateCached(source, imports) {
  const response = await source;
  const { compiledModules, WebAssembly: lasting } = parent;
  if (compiledModules.has(response.url)) response.body.cancel();
  else compiledModules.set(response.url, await lasting.compileStreaming(response));
  const module = compiledModules.get(response.url);
  return { module, instance: await WebAssembly.instantiate(module, imports) };
}

globalThis.callAdapter = callAdapter;
WebAssembly.instantiateStreaming = instantiateCached;
addEventListener("unhandledrejection", ({ reason }) => reportUncaught(reason));
addEventListener("error", ({ error, message }) => reportUncaught(error ?? message));
after(globalThis.GPUAdapter, "requestDevice", (promise, adapter) => {
  promise.then((device) => watchDevice(device, adapter), () => {}); // the engine sees a refusal itself
});
for (const Canvas of [HTMLCanvasElement, OffscreenCanvas]) after(Canvas, "getContext", watchWebgl);
for (const [Class, ...methods] of [
  [globalThis.GPUComputePassEncoder, "dispatchWorkgroups", "dispatchWorkgroupsIndirect"],
  [globalThis.WebGLRenderingContext, "drawArrays", "drawElements"],
  [globalThis.WebGL2RenderingContext, "drawArrays", "drawElements"],
  [globalThis.MLContext, "dispatch"],
]) {
  for (const method of methods) after(Class, method, () => dispatches++);
}
// The lines are not also printed, because DevTools would send each one to Playwright, which is slow.
for (const level of ["debug", "log", "info", "warn", "error"]) {
  console[level] = (...parts) => void consoleLines.push(parts.map(String).join(" "));
}
