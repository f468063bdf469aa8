import { Transform } from 'node:stream';

const LARGEST_MESSAGE = 10 * 1024 * 1024;
const EDGE_BYTES = 512;
const NEWLINE = 10;
const INVALID_REQUEST = -32_600;

// A request's own id comes before or after its params, with only plain members between it and the outer brace.
const MEMBER = String.raw`"\w+"\s*:\s*"[^"\\]*"`;
const ID = String.raw`"id"\s*:\s*(-?\d+|"[^"\\]*")`;
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*(?:${MEMBER}\s*,\s*)*${ID}`);
const ID_LAST = new RegExp(String.raw`${ID}(?:\s*,\s*${MEMBER})*\s*\}\s*$`);

/**
 * Passes on each line that is within the limit, and gives `refuse` the JSON-RPC error for any other. Left to itself
 * the SDK would close the connection.
 */
export function limitMessages(refuse: (line: string) => void): Transform {
  let parts: Buffer[] = [];
  let size = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let start = 0, end; start < chunk.length; start = end) {
        end = chunk.indexOf(NEWLINE, start) + 1 || chunk.length;
        parts.push(chunk.subarray(start, end));
        size += end - start;
        if (size > LARGEST_MESSAGE) parts = edgesOf(Buffer.concat(parts));
        if (chunk[end - 1] !== NEWLINE) continue;
        if (size > LARGEST_MESSAGE) refuse(refusalOf(parts));
        else this.push(Buffer.concat(parts));
        [parts, size] = [[], 0];
      }
      done();
    },
  });
}

function edgesOf(bytes: Buffer): Buffer[] {
  return [bytes.subarray(0, EDGE_BYTES), bytes.subarray(-EDGE_BYTES)];
}

function refusalOf([head, tail]: Buffer[]): string {
  const id = (ID_FIRST.exec(String(head)) ?? ID_LAST.exec(String(tail)))?.[1] ?? 'null';
  const message = 'The message is larger than the limit of 10 MiB, and nothing was done. Send fewer tasks at a time.';
  return `{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code: INVALID_REQUEST, message })}}\n`;
}
