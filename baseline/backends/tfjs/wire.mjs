// Reading and writing the line protocol's messages: a JSON line, then as many bytes of safetensors as it announces.
const DTYPES = new Map([[Float32Array, "F32"], [Int32Array, "I32"], [Uint8Array, "U8"]]);

/** Yield each request, with a function that returns the bytes of one of its binary tensors by key. */
export async function* requests(stream) {
  let chunks = [];
  let length = 0;
  let request;
  const take = (count) => {
    const all = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    [chunks, length] = [[all.subarray(count)], length - count];
    return all.subarray(0, count);
  };
  for await (const chunk of stream) {
    chunks.push(chunk);
    length += chunk.length;
    for (;;) {
      if (!request) {
        const last = chunks.at(-1); // the earlier chunks hold no newline
        const end = last.indexOf("\n");
        if (end < 0) break;
        request = JSON.parse(take(length - last.length + end + 1));
      }
      if (length < (request.safetensors ?? 0)) break;
      yield [request, reader(take(request.safetensors ?? 0))];
      request = undefined;
    }
  }
}

function reader(bytes) {
  if (!bytes.length) return undefined;
  const start = 8 + Number(bytes.readBigUInt64LE());
  const header = JSON.parse(bytes.subarray(8, start));
  // Copy the bytes, so that they are aligned for any typed array.
  return (key) => new Uint8Array(bytes.subarray(...header[key].data_offsets.map((offset) => start + offset))).buffer;
}

/** The binary tensors of one reply. */
export class Outgoing {
  header = {};
  parts = [];
  length = 0;

  store(values, shape) {
    const key = String(this.parts.length);
    const data_offsets = [this.length, (this.length += values.byteLength)];
    this.header[key] = { dtype: DTYPES.get(values.constructor), shape, data_offsets };
    this.parts.push(new Uint8Array(values.buffer, values.byteOffset, values.byteLength).slice());
    return key;
  }
}

/** Write a message to standard output, followed by its binary tensors, if any. */
export function send(message, outgoing) {
  if (!outgoing?.parts.length) return process.stdout.write(`${JSON.stringify(message)}\n`);
  const header = Buffer.from(JSON.stringify(outgoing.header));
  const size = new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer);
  send({ ...message, safetensors: size.length + header.length + outgoing.length });
  for (const part of [size, header, ...outgoing.parts]) process.stdout.write(part);
}
