import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Captured } from '../../system/process/capture.ts';
import { endChild } from '../../system/process/kill.ts';
import { newMark, RUN_VARIABLE } from '../../system/process/owner.ts';
import { shellQuote } from '../../system/text.ts';

const IDLE_MS = 60_000;

interface LaunchOptions {
  env: NodeJS.ProcessEnv;
  input: Buffer | undefined;
  signal: AbortSignal;
}

/**
 * A long-lived shell that runs git commands one at a time, and exits when its stdin closes. Forking Node costs several
 * times what most git commands do, while forking a shell is cheap. docs/performance.md has the saving.
 */
export class Launcher {
  static readonly #idle = new Set<Launcher>();
  readonly #shell;
  readonly #mark = newMark();
  /** Printed after each command to mark the end of its output. It is random, so no output contains it. */
  readonly #end = randomUUID();
  readonly #retire = setTimeout(() => Launcher.#idle.delete(this) && this.#shell.stdin.end(), IDLE_MS).unref();

  /**
   * Runs shell text that the caller has quoted. Every call must give the same `env`. When `signal` aborts, the shell is
   * ended with everything that it started, and the reason is thrown.
   */
  static async run(command: string, { env, input, signal }: LaunchOptions): Promise<Captured> {
    const [launcher = new Launcher(env)] = Launcher.#idle;
    Launcher.#idle.delete(launcher);
    let ending: Promise<void> | undefined;
    const end = (): void => void (ending = endChild(launcher.#shell, launcher.#mark));
    signal.addEventListener('abort', end);
    try {
      const captured = await launcher.#run(command, input);
      signal.throwIfAborted();
      launcher.#retire.refresh();
      Launcher.#idle.add(launcher);
      return captured;
    } catch (error) {
      await ending;
      throw signal.aborted ? signal.reason : error;
    } finally {
      signal.removeEventListener('abort', end);
    }
  }

  private constructor(env: NodeJS.ProcessEnv) {
    this.#shell = spawn('/bin/sh', [], { cwd: '/', env: { ...env, [RUN_VARIABLE]: this.#mark }, detached: true });
    this.#shell
      .on('error', (error) => this.#shell.stdout?.destroy(error))
      .on('exit', () => Launcher.#idle.delete(this))
      .unref();
    this.#shell.stdin.on('error', () => {});
  }

  async #run(command: string, input: Buffer | undefined): Promise<Captured> {
    const { stdin, stdout, stderr } = this.#shell;
    const escaped = input
      ?.toString('latin1')
      .replace(/[^\w ./]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`);
    const fed = escaped === undefined ? `${command} </dev/null` : `printf ${shellQuote(escaped)} | ${command}`;
    // If this process dies while writing, the unclosed brace keeps the shell from running half a command.
    stdin.write(`{ ${fed}; }\nprintf '%03d%s' $? ${this.#end}; printf %s ${this.#end} >&2\n`);
    const [output, errors] = await Promise.all([this.#read(stdout), this.#read(stderr)]);
    return {
      exitCode: Number(output.subarray(-3).toString()),
      stdout: output.subarray(0, -3),
      stderr: errors.toString().trim(),
    };
  }

  /** Reads up to the end marker. The pipe is unreferenced afterwards, so that an idle shell lets Node exit. */
  #read(stream: Readable): Promise<Buffer> {
    if (stream instanceof Socket) stream.ref();
    return new Promise((done, fail) => {
      const chunks: Buffer[] = [];
      let tail = '';
      const onClose = (): void => fail(new Error('The shell that runs git was killed'));
      const onData = (chunk: Buffer): void => {
        chunks.push(chunk);
        tail = (tail + chunk.subarray(-this.#end.length).toString('latin1')).slice(-this.#end.length);
        if (tail !== this.#end) return;
        stream.off('data', onData).off('close', onClose).off('error', fail);
        if (stream instanceof Socket) stream.unref();
        done(Buffer.concat(chunks).subarray(0, -this.#end.length));
      };
      stream.on('data', onData).on('close', onClose).on('error', fail);
    });
  }
}
