// The comparison rule of docs/comparing.md, implemented with only Node.js.
//
//     node examples/compare.mjs testdata/comparing/vectors.json
//
// prints the verdict for each test vector, and exits with status 1 if any differs from the verdict in the file.
import { createHash } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { inflateSync } from "node:zlib";

// Floats are held as Numbers that their type can represent, and integers as BigInts.
const FLOATS = {
  float16: { fractionBits: 10, lowestExponent: -14, infinity: 2 ** 16 },
  float32: { fractionBits: 23, lowestExponent: -126, infinity: 2 ** 128 },
  bfloat16: { fractionBits: 7, lowestExponent: -126, infinity: 2 ** 128 },
  float8e4m3: { fractionBits: 3, lowestExponent: -6, infinity: 2 ** 9, largest: 448 }, // it has no infinity
};

// Return the bit pattern of |x| as two parts to add, from its exponent and its significand. The second is not an
// integer if x lies between two values of the type.
function bitsOf(x, { fractionBits, lowestExponent, infinity }) {
  const size = Math.min(Math.abs(x), infinity);
  const double = new DataView(new ArrayBuffer(8));
  double.setFloat64(0, size);
  const exponent = Math.max((double.getUint16(0) >> 4) - 1023, lowestExponent);
  return [(exponent - lowestExponent) * 2 ** fractionBits, size / 2 ** (exponent - fractionBits)];
}

// Return the non-negative number that has this bit pattern.
function fromBits(bits, { fractionBits, lowestExponent, infinity, largest = Infinity }) {
  const binade = Math.max(Math.floor(bits / 2 ** fractionBits) - 1, 0);
  const size = (bits - binade * 2 ** fractionBits) * 2 ** (binade + lowestExponent - fractionBits);
  return size > largest ? NaN : size < infinity ? size : size === infinity ? Infinity : NaN;
}

const isNegative = (x) => x < 0 || Object.is(x, -0);

// Round to the nearest value of the type, ties to even.
function round(x, format) {
  const [base, steps] = bitsOf(x, format);
  const nearest = steps % 1 === 0.5 ? 2 * Math.round(steps / 2) : Math.round(steps);
  return (isNegative(x) ? -1 : 1) * fromBits(base + nearest, format);
}

// Return x's signed position among the values of the type. Two positions differ by their distance in ULP.
function ordinal(x, format) {
  const [base, steps] = bitsOf(x, format);
  return Math.sign(x) * (base + steps);
}

// Return whether the value g is close enough to the expected value e. For integers, `format` is undefined.
function isRight(e, g, bound, { metricType, value, signedZero }, format) {
  if (Number.isNaN(e) || Number.isNaN(g)) return Number.isNaN(e) && Number.isNaN(g);
  if (e === g) return !signedZero || Object.is(e, g);
  const finite = (x) => (format ? Math.max(-format.infinity, Math.min(format.infinity, x)) : x);
  const error = Math.abs(Number(finite(e) - finite(g)));
  const measure = format && metricType === "ULP" ? Math.abs(ordinal(e, format) - ordinal(g, format)) : error;
  if (e === Infinity || e === -Infinity) return error < bound;
  if (g === Infinity || g === -Infinity) return error < bound || measure < value;
  return error <= bound || measure <= value;
}

const nibble = (bytes, i) => (bytes[i >> 1] >> (4 * (i % 2))) & 15;
const narrowFloat = (size, format) => (bytes, i) => {
  const [bits, sign] = [bytes.readUIntLE(size * i, size), 1 << (8 * size - 1)];
  return (bits & sign ? -1 : 1) * fromBits(bits & ~sign, format);
};
const READ_ELEMENT = {
  float32: (bytes, i) => bytes.readFloatLE(4 * i),
  float16: narrowFloat(2, FLOATS.float16),
  bfloat16: narrowFloat(2, FLOATS.bfloat16),
  float8e4m3: narrowFloat(1, FLOATS.float8e4m3),
  int64: (bytes, i) => bytes.readBigInt64LE(8 * i),
  uint64: (bytes, i) => bytes.readBigUInt64LE(8 * i),
  int32: (bytes, i) => bytes.readInt32LE(4 * i),
  uint32: (bytes, i) => bytes.readUInt32LE(4 * i),
  int8: (bytes, i) => bytes.readInt8(i),
  uint8: (bytes, i) => bytes[i],
  int4: (bytes, i) => (nibble(bytes, i) ^ 8) - 8,
  uint4: nibble,
};

// Return a function from a key to its bytes in a case's tensor file, or null if the file's path, size or hash is wrong.
function openTensorFile({ path, bytes, sha256 }, folder) {
  let file;
  try {
    const inside = relative(realpathSync(folder), realpathSync(resolve(folder, path)));
    if (isAbsolute(path) || isAbsolute(inside) || inside.split(sep)[0] === "..") return null;
    file = readFileSync(resolve(folder, path));
  } catch {
    return null;
  }
  if (file.length !== bytes || createHash("sha256").update(file).digest("hex") !== sha256) return null;
  const start = 8 + Number(file.readBigUInt64LE(0));
  const header = JSON.parse(file.subarray(8, start));
  return (key) => file.subarray(...header[key].data_offsets.map((offset) => start + offset));
}

// listed, valuesOf and boundsOf each return a function from a flat index to a value.
const listed = (data) => (i) => (Array.isArray(data) ? data[i] : data);

function valuesOf({ descriptor: { dataType }, data }, stored) {
  const bytes = data.tensor && stored(data.tensor);
  const raw = bytes ? (i) => READ_ELEMENT[dataType](bytes, i) : listed(data);
  return dataType in FLOATS ? (i) => round(Number(raw(i)), FLOATS[dataType]) : (i) => BigInt(raw(i));
}

function boundsOf({ errorBound = 0 }, stored) {
  if (!errorBound.palette) return (i) => Number(listed(errorBound)(i));
  const [palette, indices] = [stored(errorBound.palette), inflateSync(stored(errorBound.indices))];
  const width = palette.length / 8 <= 256 ? 1 : palette.length / 8 <= 65536 ? 2 : 4;
  return (i) => palette.readDoubleLE(8 * indices.readUIntLE(width * i, width));
}

function outputIsRight(expected, given, tolerance, stored) {
  const { dataType, shape } = expected.descriptor;
  const count = shape.reduce((a, b) => a * b, 1);
  if (given?.descriptor.dataType !== dataType || `${given.descriptor.shape}` !== `${shape}`) return false;
  if (Array.isArray(given.data) && given.data.length !== count) return false;
  if ([given.data].flat().some((x) => Math.abs(Number(x)) > FLOATS[dataType]?.largest)) return false;
  const [e, g, bound] = [valuesOf(expected, stored), valuesOf(given), boundsOf(expected, stored)];
  const unspecified = new Set(expected.unspecified);
  const alternatives = new Set(expected.alternatives?.map(String));
  for (let i = 0; i < count; i++) {
    if (unspecified.has(i) || bound(i) === Infinity || alternatives.has(`${i},${g(i)}`)) continue;
    if (!isRight(e(i), g(i), bound(i), tolerance, FLOATS[dataType])) return false;
  }
  return true;
}

// Return a case's status. `replies` holds the backend's reply for each run, up to the first that has no outputs.
// `folder` is the folder of the fixture file.
export function verdict(testCase, replies, folder) {
  const { graph, level, expectedError, laterRuns = [], tensorFile } = testCase;
  const stored = tensorFile && openTensorFile(tensorFile, folder);
  if (stored === null) return "invalid";
  const wrong = level === "advisory" ? "differs" : "fail";
  for (const [i, run] of [graph, ...laterRuns].entries()) {
    const { outputs, error, unsupported } = replies[i];
    if (unsupported !== undefined) return level === "required" ? "missing" : "unsupported";
    if (expectedError) return error?.type === "TypeError" ? "pass" : wrong;
    const tolerance = run.tolerance ?? testCase.tolerance ?? { metricType: "ULP", value: 0 };
    const isGiven = ([name, expected]) => outputIsRight(expected, outputs[name], tolerance, stored);
    if (error || !Object.entries(run.expectedOutputs).every(isGiven)) return wrong;
  }
  return "pass";
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  for (const path of process.argv.slice(2)) {
    for (const testCase of JSON.parse(readFileSync(path, "utf8")).cases) {
      for (const vector of testCase["x-vectors"] ?? []) {
        const found = verdict(testCase, vector.replies, dirname(path));
        const agrees = found === vector.verdict;
        console.log(`${found} ${testCase.name}: ${vector.why}${agrees ? "" : ` (the file says ${vector.verdict})`}`);
        if (!agrees) process.exitCode = 1;
      }
    }
  }
}
