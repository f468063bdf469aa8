import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../../protocol/config.ts';
import { Fault, QueueFault } from '../../system/errors.ts';
import { makeFolder, readTail, remove, statOf } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { HAS_PROC } from '../../system/process/process-table.ts';
import { findProgram } from '../../system/process/programs.ts';
import { type Exit, supervise, type Supervisor } from '../../system/process/supervise.ts';
import { oneLine } from '../../system/text.ts';
import type { Access } from '../access.ts';
import { CODEX_VARIABLES, type Environment, inheritedEnvironment, pathFrom } from '../environment.ts';
import type { Sandbox, Script } from '../sandbox.ts';
import { composeView } from '../view.ts';
import { findCodex, findCodexFolder } from './binary.ts';
import { wrapBubblewrap } from './bubblewrap.ts';
import { entryWords } from './entry.ts';
import { environmentFlags, openProtectedFolders, profileFlags } from './profile.ts';
import { withSubstituteHome } from './seatbelt.ts';

/** How a sandbox that cannot start shows in a command's output. Only a new probe decides whether it is true. */
export const SANDBOX_TROUBLE = /^(bwrap|sandbox-exec): /m;

/**
 * Node gives a child a socket, which a few hundred small writes fill, and Bun then drops the rest of its output, failures
 * and all. A pipe joins such writes. The pid namespace ends whatever could keep `cat` waiting.
 */
const THROUGH_PIPE = 'exec 3>&1; exit "$({ { "$@" 2>&1 3>&- 4>&-; echo $? >&4; } | command -p cat >&3; } 4>&1)"';

const CURE =
  process.platform === 'linux'
    ? 'It needs unprivileged user namespaces. On Ubuntu 24.04: `sudo apt install bubblewrap apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`. In Docker: start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`. Otherwise upgrade Codex.'
    : 'Upgrade Codex.';

/** Codex's sandbox, for setup and gates as well as for the model. */
export class CodexSandbox implements Sandbox {
  readonly #name: string;
  readonly #workspaces: string;
  #binary: string | undefined;
  /** Gives Codex's own folder, once a command has been seen to work. */
  #probe: Promise<string> | undefined;

  constructor({ codex_bin, workspaces_dir }: Config) {
    this.#name = codex_bin;
    this.#workspaces = workspaces_dir;
  }

  /** Looked up again once it has gone, as it does when Codex is upgraded. */
  get codex(): string {
    if (this.#binary && statOf(this.#binary)) return this.#binary;
    if (this.#binary && !findProgram(this.#name)) throw upgradeFault();
    [this.#binary, this.#probe] = [findCodex(this.#name), undefined];
    return this.#binary;
  }

  /** Returns a check that throws if Codex has been replaced since, which fails the commands that it starts meanwhile. */
  watchBinary(): () => void {
    const { codex } = this;
    const stamp = (): string => {
      const stat = statOf(codex);
      return `${stat?.ino} ${stat?.birthtimeMs} ${stat?.mtimeMs}`;
    };
    const before = stamp();
    return () => {
      if (stamp() !== before) throw upgradeFault();
    };
  }

  /** Codex exits 0 when its sandbox cannot start, so intray tries a write in it before anything runs. */
  async ensureWorks(): Promise<void> {
    await this.#codexFolder();
  }

  /** Throws if the sandbox no longer starts, for any command or with this access, so that the work is not blamed. */
  async recheck(access: Access): Promise<void> {
    this.#probe = undefined;
    const problem = await this.#try('true', access, await this.#codexFolder());
    if (!problem) return;
    throw new Fault(
      'sandbox_unavailable',
      `The sandbox cannot start for this task: ${problem}`,
      'Mend or move the path that it names.',
    );
  }

  async run({ name, command, log, timeoutSeconds }: Script, access: Access, supervisor: Supervisor): Promise<Exit> {
    const folder = await this.#codexFolder();
    const opened = openProtectedFolders(access);
    const requireSameCodex = this.watchBinary();
    let exit: Exit;
    try {
      const wrapped = this.#wrap(command, opened.access, folder);
      if (isContained(access)) wrapped.argv.unshift('/bin/sh', '-c', THROUGH_PIPE, 'intray');
      exit = await supervise(name, { ...wrapped, log, timeoutSeconds, contained: isContained(access) }, supervisor);
    } finally {
      opened.tidy();
    }
    if (exit.exitCode !== 0) requireSameCodex();
    if (exit.exitCode !== 0 && SANDBOX_TROUBLE.test(readTail(log, 4096))) {
      await this.recheck(access);
    }
    return exit;
  }

  /** The flags that hold the commands of a `codex exec` to `access`. `tidy` is for when it has ended. */
  async confine(given: Access, entryLines: readonly string[]): Promise<{ flags: string[]; tidy: () => void }> {
    const folder = given.mode === 'none' ? '' : await this.#codexFolder();
    const { access: opened, tidy } = openProtectedFolders(given);
    const access = complete(opened, folder);
    const set: Environment = isContained(access)
      ? { PATH: pathFrom([wrapBubblewrap(access, folder, entryWords(access, entryLines))], access.inherited) }
      : { ...access.env, PATH: pathFrom(access.bin, access.inherited) };
    return { flags: [...profileFlags(access), ...environmentFlags(access.inherited, set)], tidy };
  }

  #wrap(command: string, given: Access, codexFolder: string): { argv: string[]; cwd: string; env: Environment } {
    const access = complete(given, codexFolder);
    const { cwd, inherited } = access;
    const shell = [...entryWords(access), '/bin/sh', '-c', command];
    const PATH = pathFrom(isContained(access) ? [wrapBubblewrap(access, codexFolder, [])] : [], access.inherited);
    const flags = [...profileFlags(access), ...environmentFlags(inherited, {}), '-P', 'intray', '-C', cwd];
    return {
      argv: [this.codex, 'sandbox', ...flags, '--', ...shell],
      cwd,
      env: { ...inherited, ...this.#own(), PATH },
    };
  }

  /**
   * A home with no config, so that the user's has no say. Codex counts in $TMPDIR the sandboxes that need each mount
   * point, so all that share the package caches must share that too, or one removes what another is mounting.
   */
  #own(): Environment {
    const [CODEX_HOME = '', TMPDIR = ''] = ['home', 'tmp'].map((name) =>
      makeFolder(join(this.#workspaces, '_codex', name)),
    );
    return { CODEX_HOME, TMPDIR };
  }

  #codexFolder(): Promise<string> {
    const { codex } = this;
    this.#probe ??= this.#tryWrite(codex).catch((error: unknown) => {
      this.#probe = undefined;
      throw error;
    });
    return this.#probe;
  }

  async #tryWrite(codex: string): Promise<string> {
    const root = mkdtempSync(join(makeFolder(this.#workspaces), '.probe-'));
    try {
      const access = bareAccess(root);
      const folder = await findCodexFolder(codex, { ...access.inherited, ...this.#own() });
      const problem = await this.#try('test -w "$TMPDIR" && : > written', access, folder);
      if (!problem && statOf(join(access.cwd, 'written'))) return folder;
      throw new QueueFault('sandbox_unavailable', `Codex's sandbox cannot start: ${problem ?? 'it ran nothing'}`, CURE);
    } finally {
      remove(root);
    }
  }

  /** Runs a command of intray's own, and returns what went wrong, if anything did. */
  async #try(command: string, access: Access, codexFolder: string): Promise<string | undefined> {
    const { argv, ...options } = this.#wrap(command, access, codexFolder);
    const { exitCode, stderr } = await capture(argv, { ...options, timeoutSeconds: 60 });
    return exitCode === 0 ? undefined : oneLine(stderr.slice(-500), 500) || `\`${command}\` failed in it`;
  }
}

function upgradeFault(): QueueFault {
  const cure = 'If it is not being upgraded, install it with `npm install -g @openai/codex`.';
  return new QueueFault('missing_cli', 'The Codex CLI was removed or replaced while tasks ran', cure);
}

/** On Linux each sandboxed command has its own mounts, and its own pid namespace, which ends with it. */
export function isContained({ mode }: Pick<Access, 'mode'>): boolean {
  return HAS_PROC && mode !== 'none';
}

/** The path by which a command knows its temporary folder. */
export function tempInside({ mode, temp }: Pick<Access, 'mode' | 'temp'>): string {
  return isContained({ mode }) ? '/tmp' : temp;
}

/** Whether a command's localhost is its own, so that no port there is the user's or another task's. */
export function hasPrivateLoopback({ mode, network }: Pick<Access, 'mode' | 'network'>): boolean {
  return isContained({ mode }) && network !== true;
}

/** Access to nothing but the system and an empty workspace under `root`. */
function bareAccess(root: string): Access {
  const [tree = '', temp = '', scratch = ''] = ['tree', 'tmp', 'sandbox'].map((name) => makeFolder(join(root, name)));
  const view = composeView({ tools: { paths: [], links: {} }, private: [], read: [], write: [tree], replaced: {} });
  const [inherited, env] = [inheritedEnvironment(CODEX_VARIABLES, [], false), { TMPDIR: HAS_PROC ? '/tmp' : temp }];
  return { mode: 'workspace-write', tree, cwd: tree, temp, scratch, view, network: false, inherited, env, bin: [] };
}

/** Adds what this system needs. Codex starts each command through a second stage of itself, inside the sandbox. */
function complete(access: Access, codexFolder: string): Access {
  if (access.mode === 'none') return access;
  const whole: Access = { ...access, view: { ...access.view, paths: { [codexFolder]: 'read', ...access.view.paths } } };
  return HAS_PROC ? whole : withSubstituteHome(whole);
}
