// The rest of this script compares the outputs with the expected values, and shows the verdict.

// Return an element's signed position among the values of its type. Positions differ by the distance in ULP.
function ordinal(array, i) {
  if (!array.constructor.name.startsWith("Float")) return BigInt(array[i]);
  const Bits = array.BYTES_PER_ELEMENT === 4 ? Uint32Array : Uint16Array;
  const magnitude = BigInt(new Bits(array.constructor.of(Math.abs(array[i])).buffer)[0]);
  return array[i] < 0 ? -magnitude : magnitude;
}

// Return whether element i is within the tolerance or its own error bound, or is a listed alternative.
function isRight({values, bounds, alternatives = []}, got, i, tolerance) {
  const want = values[i], bound = bounds?.[i] ?? 0;
  if (bound === Infinity) return true; // the spec leaves this element unspecified
  if (alternatives.some(([index, value]) => index === i && value == got[i])) return true;
  if (want !== want || got[i] !== got[i]) return Object.is(want, got[i]);
  if (want === got[i]) return !tolerance.signedZero || Object.is(want, got[i]);
  const isInfinite = (x) => x === Infinity || x === -Infinity;
  const finite = (x) => (isInfinite(x) ? Math.sign(x) * 2 ** (values.BYTES_PER_ELEMENT === 4 ? 128 : 16) : x);
  const error = Math.abs(Number(finite(want) - finite(got[i]))); // an infinity is one step past the largest number
  const measured = tolerance.metric === "ULP" ? Math.abs(Number(ordinal(values, i) - ordinal(got, i))) : error;
  if (isInfinite(want)) return error < bound;
  return isInfinite(got[i]) ? measured < tolerance.value || error < bound : measured <= tolerance.value || error <= bound;
}

// Return an output's values as a typed array, unpacking 4-bit integers.
function elements(data, {dataType, values}) {
  const buffer = data.buffer?.slice(data.byteOffset, data.byteOffset + data.byteLength) ?? data;
  if (!dataType.endsWith("int4")) return new values.constructor(buffer);
  const bytes = new Uint8Array(buffer), widen = dataType === "int4" ? (x) => (x ^ 8) - 8 : (x) => x;
  return values.map((_, i) => widen((bytes[i >> 1] >> (i % 2) * 4) & 15));
}

function show(verdict, ...lines) {
  document.getElementById("details").textContent = lines.join("\n");
  document.getElementById("verdict").textContent = verdict;
}

const list = (array) => Array.from(array, (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");

// Compare the outputs of every run, and show MATCHES or DIFFERS.
function judge(runs) {
  const lines = [];
  let differs = false;
  expectedRuns.forEach(({outputs, tolerance}, run) => {
    for (const want of outputs) {
      const tensor = runs[run][want.name];
      const sameKind = tensor.dataType === want.dataType && `${tensor.shape}` === `${want.shape}`;
      const got = sameKind ? elements(tensor.data, want) : [];
      const wrong = [...got.keys()].filter((i) => !isRight(want, got, i, tolerance));
      differs ||= !sameKind || wrong.length > 0;
      lines.push(runs.length > 1 ? `${want.name}, run ${run + 1}` : want.name);
      lines.push(`  expected ${want.dataType} [${want.shape}]: ${list(want.values)}`);
      lines.push(`  got      ${tensor.dataType} [${tensor.shape}]: ${list(got)}`);
      if (wrong.length) lines.push(`  beyond the tolerance at index ${list(wrong)}`);
    }
  });
  show(differs ? "DIFFERS" : "MATCHES", ...lines);
}

class NotRun extends Error {}

// Engines return zeros after a WebGPU error, and hang after an error that nothing catches, so both are watched for.
let interrupt = () => {};
const watched = (run) => new Promise((resolve, reject) => run().then(resolve, (interrupt = reject)));
addEventListener("unhandledrejection", ({reason}) => interrupt(reason));
if (globalThis.GPUAdapter) {
  const {requestDevice} = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = async function (options) {
    const device = await requestDevice.call(this, options);
    device.addEventListener("uncapturederror", ({error}) => (gpuError ??= new Error(error.message)));
    return device;
  };
}

let cases, gpuError;
try {
  cases = await watched(setUp);
  for (const run of cases.earlier) await watched(run).catch(console.log);
  gpuError = null;
  const runs = await watched(cases.compute);
  if (gpuError) throw gpuError;
  if (expectedRuns) judge(runs);
  else show("DIFFERS", "expected a TypeError, but the graph was built");
} catch (error) {
  const verdict = expectedRuns || error.name !== "TypeError" ? "DIFFERS" : "MATCHES";
  if (!cases || error instanceof NotRun) show("NOT RUN", error.message ?? error);
  else show(verdict, `expected ${expectedRuns ? "outputs" : "a TypeError"}, got ${gpuError ?? error}`);
}
