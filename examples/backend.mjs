// A backend in JavaScript with one float32 kernel, a naive softplus.
//
//     baseline validate --command "node examples/backend.mjs" --op softplus
//
// The suite reports that it overflows on large inputs. The fix is Math.max(x, 0) + Math.log1p(exp(-Math.abs(x))).
import { createInterface } from "node:readline";

const exp = (x) => Math.fround(Math.exp(x));
const softplus = (x) => Math.log1p(exp(x));

// Number() reads "NaN", "Infinity", "-Infinity" and "-0"; JSON has no such numbers, so they go back as strings.
function decode({ descriptor, data }) {
  const count = descriptor.shape.reduce((a, b) => a * b, 1);
  return Array.isArray(data) ? Float32Array.from(data, Number) : new Float32Array(count).fill(Number(data));
}
const encode = (x) => (Object.is(x, -0) ? "-0" : Number.isFinite(x) ? x : String(x));

// Return the reply to a graph: its outputs, a TypeError if it is invalid, or why it is not supported.
function answer({ inputs, operators }) {
  const [operator] = operators;
  if (operators.length !== 1 || operator.name !== "softplus") return { unsupported: "only a lone softplus" };
  const input = inputs[operator.arguments[0].input];
  const { descriptor } = input;
  if (!descriptor.dataType.startsWith("float")) return { error: { type: "TypeError", message: "floats only" } };
  if (descriptor.dataType !== "float32") return { unsupported: "no float16 yet" };
  const data = Array.from(decode(input).map(softplus), encode);
  return { outputs: { [operator.outputs]: { descriptor, data } } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, graph } = JSON.parse(line);
  console.log(JSON.stringify({ id, ...answer(graph) }));
}
