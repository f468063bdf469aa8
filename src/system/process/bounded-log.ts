import fs from 'node:fs';
import { remove, statOf } from '../files.ts';

const MIB = 1024 * 1024;
const ROOM_FOR_NOTICE = 256;

/** Appends a command's output to a file that keeps its head and its tail within a limit. */
export class BoundedLog {
  readonly #path: string;
  readonly #segmentSize: number;
  #descriptor: number;
  #room: number;
  /** Past the head, output alternates between two segment files; these count what went there. */
  #segments = 0;

  constructor(path: string, limit = 64 * MIB) {
    this.#path = path;
    this.#segmentSize = limit / 4;
    this.#descriptor = fs.openSync(path, 'a');
    const head = limit / 2 - ROOM_FOR_NOTICE;
    // A resumed run appends to its log, and gives up the earlier run's tail for its own.
    if (fs.fstatSync(this.#descriptor).size > head) fs.ftruncateSync(this.#descriptor, head);
    this.#room = head - fs.fstatSync(this.#descriptor).size;
  }

  write(chunk: Uint8Array): void {
    for (let rest = chunk; rest.length > 0;) {
      if (this.#room === 0) this.#startSegment();
      const written = fs.writeSync(this.#descriptor, rest, 0, Math.min(rest.length, this.#room));
      this.#room -= written;
      rest = rest.subarray(written);
    }
  }

  close(): void {
    fs.closeSync(this.#descriptor);
    const first = Math.max(0, this.#segments - 2);
    if (first > 0) fs.appendFileSync(this.#path, `\n[intray left out ${first * this.#segmentSize} bytes here]\n`);
    for (let index = first; index < this.#segments; index++) this.#takeIn(this.#segmentPath(index));
  }

  /** One buffer serves for all of it, since V8 is slow to free them. */
  #takeIn(segment: string): void {
    if (!statOf(segment)) return;
    const [buffer, descriptor] = [Buffer.allocUnsafe(MIB / 4), fs.openSync(segment, 'r')];
    try {
      for (let size; (size = fs.readSync(descriptor, buffer)) > 0;) {
        fs.appendFileSync(this.#path, buffer.subarray(0, size));
      }
    } finally {
      fs.closeSync(descriptor);
    }
    remove(segment);
  }

  #startSegment(): void {
    const next = fs.openSync(this.#segmentPath(this.#segments), 'w');
    fs.closeSync(this.#descriptor);
    this.#descriptor = next;
    this.#segments++;
    this.#room = this.#segmentSize;
  }

  #segmentPath(index: number): string {
    return `${this.#path}.tail-${index % 2}`;
  }
}
