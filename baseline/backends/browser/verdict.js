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
function elements(buffer, {dataType, values}) {
  if (!dataType.endsWith("int4")) return new values.constructor(buffer);
  const bytes = new Uint8Array(buffer), widen = dataType === "int4" ? (x) => (x ^ 8) - 8 : (x) => x;
  return values.map((_, i) => widen((bytes[i >> 1] >> (i % 2) * 4) & 15));
}

function show(verdict, ...lines) {
  document.getElementById("details").textContent = lines.join("\n");
  document.getElementById("verdict").textContent = verdict;
}

const list = (array) => Array.from(array, (value) => (Object.is(value, -0) ? "-0" : value)).join(", ");

// Compare the outputs of every run, and show MATCHES, DIFFERS or NOT RUN.
function judge({runs, devices = ["cpu"]}) {
  if (`${devices}` !== contextOptions.deviceType) {
    return show("NOT RUN", `asked for the ${contextOptions.deviceType}, but MLGraph.devices says ${devices}`);
  }
  const lines = [];
  let differs = false;
  expectedRuns.forEach(({outputs, tolerance}, run) => {
    for (const want of outputs) {
      const {tensor, buffer} = runs[run][want.name];
      const sameKind = tensor.dataType === want.dataType && `${tensor.shape}` === `${want.shape}`;
      const got = sameKind ? elements(buffer, want) : [];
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

const context = await navigator.ml?.createContext(contextOptions).catch(() => null);
try {
  if (!context) show("NOT RUN", "WebNN is not switched on in this browser, or lacks the device");
  else {
    for (const run of earlier) await run(context).catch(console.log);
    const result = await compute(context);
    if (expectedRuns) judge(result);
    else show("DIFFERS", "expected a TypeError, but the graph was built");
  }
} catch (error) {
  const verdict = expectedRuns || error.name !== "TypeError" ? "DIFFERS" : "MATCHES";
  show(verdict, `expected ${expectedRuns ? "outputs" : "a TypeError"}, got ${error}`);
}
