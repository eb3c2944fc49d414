// An adapter that does, on request, each thing that the host must cope with. test_browser_host.py calls it.
import { engineUrl } from "../host.mjs";

let device;
let calls = 0;

export async function start() {
  device = await (await navigator.gpu.requestAdapter({ forceFallbackAdapter: true })).requestDevice();
}

export const echo = (value) => value;
export const count = () => ++calls;
export const status = (url) => fetch(url).then(({ status }) => status, ({ name }) => name);
export const engineStatus = (path) => status(engineUrl(path));

export function raise(name) {
  throw Object.assign(new Error("as asked"), { name });
}

export function hang() {
  Promise.reject(new RangeError("nothing handles this"));
  return new Promise(() => {});
}

export function dispatch(code, times) {
  const module = device.createShaderModule({ code });
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(device.createComputePipeline({ layout: "auto", compute: { module } }));
  for (let i = 0; i < times; i++) pass.dispatchWorkgroups(1);
  pass.end();
  device.queue.submit([encoder.finish()]);
  console.warn("submitted", times);
}

export function loseWebgl() {
  new OffscreenCanvas(1, 1).getContext("webgl2").getExtension("WEBGL_lose_context").loseContext();
  return new Promise(() => {});
}

export const waitForever = () => new Promise(() => {});
