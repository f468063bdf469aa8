import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Captured } from '../system/process/capture.ts';
import { RUN_VARIABLE, SELF } from '../system/process/owner.ts';
import { shellQuote } from '../system/text.ts';

const IDLE_MS = 60_000;

/**
 * A shell that stays, and starts short tools one at a time. Node copies its whole address space to start a process,
 * which costs several times what most git commands do; a shell is small. It ends when its input does.
 */
export class Launcher {
  static readonly #idle = new Set<Launcher>();
  readonly #shell;
  /** Ends a command's output. No output can hold it, since nothing that runs is told of it. */
  readonly #end = randomUUID();
  readonly #retire = setTimeout(() => Launcher.#idle.delete(this) && this.#shell.stdin.end(), IDLE_MS).unref();

  /** Runs shell text that the caller has quoted. Every call must give the same `env`. */
  static async run(command: string, env: NodeJS.ProcessEnv, input?: Buffer): Promise<Captured> {
    const [launcher = new Launcher(env)] = Launcher.#idle;
    Launcher.#idle.delete(launcher);
    const captured = await launcher.#run(command, input);
    launcher.#retire.refresh();
    Launcher.#idle.add(launcher);
    return captured;
  }

  private constructor(env: NodeJS.ProcessEnv) {
    this.#shell = spawn('/bin/sh', [], { cwd: '/', env: { ...env, [RUN_VARIABLE]: `${SELF}/tool/` }, detached: true });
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
    // In braces, half a command is a syntax error, should this process die while writing it.
    stdin.write(`{ ${fed}; }\nprintf '%03d%s' $? ${this.#end}; printf %s ${this.#end} >&2\n`);
    const [output, errors] = await Promise.all([this.#read(stdout), this.#read(stderr)]);
    return {
      exitCode: Number(output.subarray(-3).toString()),
      stdout: output.subarray(0, -3),
      stderr: errors.toString().trim(),
    };
  }

  /** Only while it is being read does a stream keep this process alive. */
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
