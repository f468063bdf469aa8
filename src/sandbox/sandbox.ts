import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { Config } from '../protocol/config.ts';
import { capture } from '../system/capture.ts';
import { QueueFault } from '../system/errors.ts';
import { makeFolder, readTail, remove, statOf } from '../system/files.ts';
import { HAS_PROC } from '../system/process-table.ts';
import { type Exit, supervise, type Supervisor } from '../system/supervise.ts';
import { oneLine } from '../system/text.ts';
import { findCodex } from './codex-bin.ts';
import { codexHome } from './credentials.ts';
import { inheritedEnvironment } from './environment.ts';
import { type Access, codexEnvironment, environmentFlags, profileFlags } from './profile.ts';

export interface Script {
  name: string;
  command: string;
  log: string;
  timeoutSeconds: number;
}

/** How a sandbox that cannot start shows in a command's output. Only a new probe decides whether it is true. */
export const SANDBOX_TROUBLE = /^(bwrap|sandbox-exec): /m;

/** Codex's sandbox, for setup and gates as well as for the model. */
export class Sandbox {
  readonly #name: string;
  readonly #scratch: string;
  #binary: string | undefined;
  #probe: Promise<void> | undefined;

  constructor({ codex_bin, workspaces_dir }: Config) {
    this.#name = codex_bin;
    this.#scratch = workspaces_dir;
  }

  /** Looked up again once it has gone, as it does when Codex is upgraded. */
  get codex(): string {
    if (!this.#binary || !statOf(this.#binary)) this.#binary = findCodex(this.#name);
    return this.#binary;
  }

  /** Codex exits 0 when its sandbox cannot start, so intray tries a write in it before anything runs. */
  ensureWorks({ again = false } = {}): Promise<void> {
    if (again) this.#probe = undefined;
    this.#probe ??= this.#tryWrite().catch((error: unknown) => {
      this.#probe = undefined;
      throw error;
    });
    return this.#probe;
  }

  /** Runs a shell command with the given access. */
  async run({ name, command, log, timeoutSeconds }: Script, access: Access, supervisor: Supervisor): Promise<Exit> {
    if (access.mode !== 'none') await this.ensureWorks();
    const exit = await supervise(
      name,
      { ...this.#wrap(command, access), log, timeoutSeconds, contained: isContained(access) },
      supervisor,
    );
    if (exit.exitCode !== 0 && access.mode !== 'none' && SANDBOX_TROUBLE.test(readTail(log, 4096))) {
      await this.ensureWorks({ again: true });
    }
    return exit;
  }

  #wrap(command: string, access: Access): { argv: string[]; cwd: string; env: NodeJS.ProcessEnv } {
    const { cwd, env } = access;
    if (access.mode === 'none') return { argv: ['/bin/sh', '-c', command], cwd, env };
    // Codex sets a proxy variable that npm does not know, and would warn of at the top of every log.
    const prelude = 'unset npm_config_http_proxy NPM_CONFIG_HTTP_PROXY; export TMPDIR="$TMP"';
    const shell = ['/bin/sh', '-c', `${prelude}; ${command}`];
    const flags = [...profileFlags(access), ...environmentFlags(access), '-P', 'intray', '-C', cwd];
    const own = process.env.CODEX_HOME ? { CODEX_HOME: codexHome() } : {};
    return {
      argv: [this.codex, 'sandbox', ...flags, '--', ...shell],
      cwd,
      env: { ...codexEnvironment(access), ...own },
    };
  }

  async #tryWrite(): Promise<void> {
    const cwd = mkdtempSync(join(makeFolder(this.#scratch), '.probe-'));
    try {
      const env = inheritedEnvironment([], false);
      const { argv, ...options } = this.#wrap(': > written', {
        cwd,
        mode: 'workspace-write',
        paths: { [cwd]: 'write' },
        network: false,
        env,
      });
      const { exitCode, stderr } = await capture(argv, { ...options, timeoutSeconds: 60 });
      if (exitCode === 0 && statOf(join(cwd, 'written'))) return;
      const cure =
        'On Linux, allow unprivileged user namespaces; otherwise upgrade Codex or mend its config.toml. `intray doctor` tries the sandbox again.';
      throw new QueueFault(
        'sandbox_unavailable',
        `Codex's sandbox cannot start: ${oneLine(stderr.slice(-500), 500)}`,
        cure,
      );
    } finally {
      remove(cwd);
    }
  }
}

/** On Linux each sandboxed command has its own pid namespace, which ends with it. */
export function isContained(access: Access): boolean {
  return HAS_PROC && access.mode !== 'none';
}
