import { open } from 'node:fs/promises';
import { StringDecoder } from 'node:string_decoder';

/** Splits a stream into lines in bounded memory: a line longer than `longest` is cut. */
export class LineSplitter {
  readonly #decoder = new StringDecoder();
  readonly #longest: number;
  readonly #onLine: (line: string) => void;
  #partial = '';

  constructor(longest: number, onLine: (line: string) => void) {
    this.#longest = longest;
    this.#onLine = onLine;
  }

  write(chunk: Buffer): void {
    this.#decoder
      .write(chunk)
      .split('\n')
      .forEach((piece, index) => {
        if (index > 0) this.#emit();
        if (this.#partial.length < this.#longest) this.#partial += piece.slice(0, this.#longest - this.#partial.length);
      });
  }

  end(): void {
    if (this.#partial) this.#emit();
  }

  #emit(): void {
    this.#onLine(this.#partial);
    this.#partial = '';
  }
}

/** Feeds a file of any size to `onLine`, in bounded memory. */
export async function readLines(path: string, longest: number, onLine: (line: string) => void): Promise<void> {
  const splitter = new LineSplitter(longest, onLine);
  const buffer = Buffer.allocUnsafe(64 * 1024);
  const file = await open(path);
  try {
    for (let size; (size = (await file.read(buffer)).bytesRead) > 0;) splitter.write(buffer.subarray(0, size));
    splitter.end();
  } finally {
    await file.close();
  }
}
