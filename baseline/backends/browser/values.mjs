// The page's side of the format that values.py describes. A tensor is {dataType, shape, data}, with a typed array.

// The typed array for each data type. Browsers without Float16Array take the bits of float16 in a Uint16Array.
export const VIEWS = {
  float64: Float64Array,
  float32: Float32Array,
  float16: globalThis.Float16Array ?? Uint16Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int4: Uint8Array,
  uint4: Uint8Array,
  bool: Uint8Array,
};

const MIN_SERVED_BYTES = 1 << 15;

/** Return the value that values.py encoded. */
export async function decode(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(decode));
  switch (value.$) {
    case "tensor": {
      const View = VIEWS[value.dataType] ?? Uint8Array;
      return { dataType: value.dataType, shape: value.shape, data: new View((await decode(value.bytes)).buffer) };
    }
    case "base64":
      return Uint8Array.fromBase64?.(value.text) ?? Uint8Array.from(atob(value.text), (byte) => byte.charCodeAt(0));
    case "served":
      return new Uint8Array(await (await request(value.path)).arrayBuffer());
    case "bigint":
      return BigInt(value.text);
    case "number":
      return Number(value.text);
  }
  return mapMembers(value.$ === "object" ? value.members : value, decode);
}

/** Return `value` in a form that JSON can hold. Long byte strings are posted, and their paths added to `posted`. */
export async function encode(value, posted = []) {
  if (typeof value === "bigint") return { $: "bigint", text: `${value}` };
  if (typeof value === "number" && !Number.isFinite(value)) return { $: "number", text: `${value}` };
  if (value === null || typeof value !== "object") return value ?? null;
  if (Array.isArray(value)) return Promise.all(value.map((item) => encode(item, posted)));
  if (isBinary(value)) return encodeBytes(value, posted);
  if (isBinary(value.data) && value.dataType) {
    return { $: "tensor", dataType: value.dataType, shape: [...value.shape], bytes: await encode(value.data, posted) };
  }
  const members = await mapMembers(value, (item) => encode(item, posted));
  return "$" in members ? { $: "object", members } : members;
}

const isBinary = (value) => ArrayBuffer.isView(value) || value instanceof ArrayBuffer;

async function encodeBytes(source, posted) {
  const bytes = new Uint8Array(source.buffer ?? source, source.byteOffset, source.byteLength);
  if (bytes.length < MIN_SERVED_BYTES) {
    return { $: "base64", text: bytes.toBase64?.() ?? btoa(String.fromCharCode(...bytes)) };
  }
  const path = `data/${posted.length}`;
  posted.push(path);
  await request(path, { method: "POST", body: new Blob([bytes]) }); // DevTools would copy any other kind of body
  return { $: "served", path };
}

async function request(path, options) {
  const response = await fetch(new URL(path, import.meta.url), options);
  if (!response.ok) throw new Error(`${path}: HTTP status ${response.status}`);
  return response;
}

async function mapMembers(object, convert) {
  const entries = Object.entries(object).map(async ([key, item]) => [key, await convert(item)]);
  return Object.fromEntries(await Promise.all(entries));
}
