import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Access } from '../../sandbox/access.ts';
import { tempInside } from '../../sandbox/codex/sandbox.ts';
import { NO_SANDBOX, type Sandbox } from '../../sandbox/sandbox.ts';
import { readSlice, remove, statOf } from '../../system/files.ts';
import type { Exit, Supervisor } from '../../system/process/supervise.ts';
import { shellQuote } from '../../system/text.ts';

const LARGEST_FILE = 4 * 1024 * 1024;
const FILE_SECONDS = 60;

/** A tool's failure that the model is told of, and can mend. */
export class ToolError extends Error {}

/** Runs the model's commands in the sandbox. Files are read and written by commands too, so no link leads further. */
export class Shell {
  readonly access: Access;
  readonly #sandbox: Sandbox;
  readonly #supervisor: Supervisor;
  readonly #onFault: (error: unknown) => void;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  /** `onFault` hears of what is not the model's doing, such as a sandbox that no longer starts. */
  constructor(sandbox: Sandbox, access: Access, supervisor: Supervisor, onFault: (error: unknown) => void) {
    this.access = access;
    this.#sandbox = access.mode === 'none' ? NO_SANDBOX : sandbox;
    this.#supervisor = supervisor;
    this.#onFault = onFault;
  }

  get isBusy(): boolean {
    return this.#waiting > 0;
  }

  async idle(): Promise<void> {
    await this.#last;
  }

  /** Runs one tool call at a time, so that two edits of a file cannot undo each other. */
  enqueue<T>(call: () => Promise<T>): Promise<T> {
    this.#waiting++;
    const result = this.#last.then(call).finally(() => this.#waiting--);
    this.#last = result.catch((error: unknown) => error instanceof ToolError || this.#onFault(error));
    return result;
  }

  /** `name` is what `status` shows as running. Of more than `mostBytes` of output, it returns the start and the end. */
  run(name: string, script: string, timeoutSeconds: number, mostBytes: number): Promise<Exit & { output: string }> {
    return this.#withFile(script, (file) =>
      this.#run(name, `exec "$(command -v bash || echo sh)" ${file}`, timeoutSeconds, mostBytes),
    );
  }

  async read(path: string): Promise<Buffer> {
    // The sandbox may print warnings of its own around the file.
    const command = `f=${shellQuote(path)}; [ ! -d "$f" ] || { echo "$f is a folder"; exit 1; }
{ echo '<file>'; head -c ${LARGEST_FILE + 1} | base64; echo '</file>'; } < "$f"`;
    const { output } = await this.#run('read', command, FILE_SECONDS, 2 * LARGEST_FILE);
    const encoded = /<file>([^<:]*)<\/file>/.exec(output)?.[1];
    if (encoded === undefined) throw new ToolError(output || `${path} could not be read`);
    const bytes = Buffer.from(encoded, 'base64');
    if (bytes.length > LARGEST_FILE) throw new ToolError(`${path} is larger than 4 MiB. Use the shell.`);
    return bytes;
  }

  async write(path: string, content: string): Promise<void> {
    const { exitCode, output } = await this.#withFile(content, (file) =>
      this.#run(
        'write',
        `f=${shellQuote(path)}; mkdir -p -- "$(dirname -- "$f")" && cat ${file} > "$f"`,
        FILE_SECONDS,
        4096,
      ),
    );
    if (exitCode !== 0) throw new ToolError(output || `${path} could not be written`);
  }

  /** An argument holds only 128 KiB, so text goes in through the command's temporary folder, under a name that is new. */
  async #withFile<T>(content: string, use: (quotedPath: string) => Promise<T>): Promise<T> {
    const name = `intray-${randomUUID().slice(0, 13)}`;
    writeFileSync(join(this.access.temp, name), content, { flag: 'wx' });
    try {
      return await use(shellQuote(join(tempInside(this.access), name)));
    } finally {
      remove(join(this.access.temp, name));
    }
  }

  async #run(
    name: string,
    command: string,
    timeoutSeconds: number,
    mostBytes: number,
  ): Promise<Exit & { output: string }> {
    const log = join(this.access.scratch, 'tool.log');
    remove(log);
    try {
      const exit = await this.#sandbox.run({ name, command, log, timeoutSeconds }, this.access, this.#supervisor);
      const size = statOf(log)?.size ?? 0;
      if (size <= mostBytes) return { ...exit, output: readSlice(log, 0, size).toString() };
      const half = mostBytes / 2;
      const [head, tail] = [0, size - half].map((start) => readSlice(log, start, half).toString());
      return { ...exit, output: `${head}\n[${size - mostBytes} bytes are left out here]\n${tail}` };
    } finally {
      remove(log);
    }
  }
}
