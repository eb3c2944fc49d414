// Evaluates WPT conformance files with the checkout's own scripts. Each request line gets one reply line:
//   {"file": PATH}                     -> {"tests": [{name, graph}]} or {"problem": TEXT}
//   {"operands": [{NAME: descriptor}]} -> {"tolerances": [{metricType, value} or {problem}]}, for the last file
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import vm from "node:vm";

const root = process.argv[2];
const TIMEOUT = 60_000; // milliseconds for one script

/** Return the tests that a file passes to webnn_conformance_test, each with its tolerance function. */
function collect(file) {
  const found = [];
  // Older harnesses take (build, tolerance, test) and newer ones (tests, build, tolerance).
  const register = (...given) => {
    const tolerance = given.findLast((item) => typeof item === "function");
    for (const test of [given.find((item) => typeof item === "object")].flat()) found.push({ test, tolerance });
  };
  const ignore = () => {};
  const context = vm.createContext({
    navigator: { ml: {} },
    location: { search: "?cpu" },
    console: { log: ignore, warn: ignore, error: ignore },
    URLSearchParams,
    structuredClone,
    ...Object.fromEntries(["test", "promise_test", "promise_setup", "setup"].map((name) => [name, ignore])),
    __register: register,
  });
  const run = (code, filename) => vm.runInContext(code, context, { filename, timeout: TIMEOUT });
  run("globalThis.self = globalThis.window = globalThis");
  // Before Node 24 there is no Float16Array. Only its name is needed, as no test is run.
  run("globalThis.Float16Array ??= class Float16Array extends Float64Array {}");
  const source = readFileSync(file, "utf8");
  for (const [, script] of source.matchAll(/^\/\/ META: script=(\S+)/gm)) {
    const path = join(script.startsWith("/") ? root : dirname(file), script);
    run(readFileSync(path, "utf8"), path);
  }
  // The harness may declare the function with const, so it is shadowed and not replaced.
  run(`(function (webnn_conformance_test) {${source}\n})(__register)`, file);
  return found;
}

/** Call a test's tolerance function, and return its result or the error that it threw. */
function toleranceOf({ test, tolerance }, operands) {
  try {
    const { metricType, value } = tolerance(test.graph, operands);
    return { metricType, value: Number.isFinite(Number(value)) ? Number(value) : null };
  } catch (error) {
    return { problem: String(error) };
  }
}

/** A replacer for JSON.stringify that writes numbers as fixtures do. */
function lossless(key, value) {
  if (ArrayBuffer.isView(value)) value = Array.from(value);
  if (key === "data" && /int64$/.test(this.descriptor?.dataType)) {
    const digits = (item) => (Number.isInteger(item) ? BigInt(item) : item); // JSON would keep only 17 digits
    value = Array.isArray(value) ? value.map(digits) : digits(value);
  }
  if (Object.is(value, -0)) return "-0";
  return typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : value;
}

process.on("unhandledRejection", () => {}); // from tests that call WebNN directly, which Node lacks
let current = [];
for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  const { file, operands } = JSON.parse(line);
  let reply;
  try {
    if (file) current = collect(file);
    const answer = file
      ? { tests: current.map(({ test }) => ({ name: test.name, graph: test.graph })) }
      : { tolerances: current.map((found, i) => toleranceOf(found, operands[i] ?? {})) };
    reply = JSON.stringify(answer, lossless);
  } catch (error) {
    reply = JSON.stringify({ problem: String(error) });
  }
  process.stdout.write(`${reply}\n`);
}
