import { lutimesSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../protocol/evidence.ts';
import { tolerating } from '../../system/errors.ts';
import { readSlice, statOf } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { walk } from '../../workspace/builds/snapshot.ts';
import { isLinked } from '../../workspace/links.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { mayBuild } from '../names.ts';

/** A read moves an access time that is this old, even on a disk that is mounted with `relatime`. */
const LONG_AGO = 1;

/**
 * What the builds made on the commit being judged, so that a probe need not build again. It also learns which of some
 * files each build read, from their access times.
 */
export class KeptBuild {
  /** The untracked paths that the builds made. */
  output: string[] = [];
  /** By commit and gate, whether the gate did on the output alone as it does after that commit's own builds. */
  readonly controls = new Map<string, boolean>();
  readonly #workspace: Workspace;
  readonly #watched: readonly string[];
  /** For each build, the watched files that it did not read. */
  readonly #unread = new Map<string, string[]>();
  #installed: string[] | undefined;
  #stamp: string | undefined;
  #hasTested = false;
  #isMixed = false;

  constructor(workspace: Workspace, watched: readonly string[]) {
    this.#workspace = workspace;
    this.#watched = watched;
  }

  /** Every gate on the commit must run through this. */
  async observe<T>(gate: Gate, run: () => Promise<T>): Promise<T> {
    this.#hasTested ||= gate.kind === 'test';
    if (!mayBuild(gate)) return run();
    // What a test left cannot be told from what a later build made.
    this.#isMixed ||= this.#hasTested || this.#unread.has(gate.name);
    const installed = (this.#installed ??= await this.#workspace.listUntracked());
    const { result, unread } = await this.watch(this.#watched, run);
    this.#unread.set(gate.name, unread);
    this.output = (await this.#workspace.listUntracked()).filter((path) => !installed.includes(path));
    this.#stamp = this.#readStamp();
    return result;
  }

  /** Also says which of these files `run` is known not to have opened. */
  async watch<T>(paths: readonly string[], run: () => Promise<T>): Promise<{ result: T; unread: string[] }> {
    const before = paths.map((path) => this.#markUnread(path));
    const result = await run();
    return { result, unread: paths.filter((path, index) => this.#isUnread(path, before[index])) };
  }

  /** Whether the output is that of these gates' builds and no others, and nothing has changed it since. */
  isOutputOf(gates: readonly Gate[]): boolean {
    const names = new Set(gates.filter(mayBuild).map(({ name }) => name));
    const isSame = names.size > 0 && names.symmetricDifference(this.#unread).size === 0;
    return isSame && !this.#isMixed && this.#stamp !== undefined && this.#stamp === this.#readStamp();
  }

  /** Whether none of these gates' builds read any of these files. */
  ignores(gates: readonly Gate[], paths: readonly string[]): boolean {
    return gates.filter(mayBuild).every(({ name }) => paths.every((path) => this.#unread.get(name)?.includes(path)));
  }

  #markUnread(path: string): Stats | undefined {
    const stats = this.#statFile(path);
    if (stats) lutimesSync(join(this.#workspace.tree, path), LONG_AGO, stats.mtimeMs / 1000);
    return this.#statFile(path);
  }

  /** A disk may keep no access times, so the file is read to see that a read would have shown. */
  #isUnread(path: string, marked: Stats | undefined): boolean {
    const stats = this.#statFile(path);
    if (!marked || stats?.atimeMs !== marked.atimeMs || stats.ctimeMs !== marked.ctimeMs) return false;
    readSlice(join(this.#workspace.tree, path), 0, 1);
    return this.#statFile(path)?.atimeMs !== marked.atimeMs;
  }

  #statFile(path: string): Stats | undefined {
    const { tree } = this.#workspace;
    const stats = isLinked(tree, join(tree, path)) ? undefined : statOf(join(tree, path));
    return stats?.isFile() ? stats : undefined;
  }

  /** An edit can restore a file's mtime, but not its ctime. Undefined if a part cannot be read. */
  #readStamp(): string | undefined {
    const { tree } = this.#workspace;
    const entriesOf = (path: string): [string, Stats | undefined][] => {
      const stats = statOf(join(tree, path));
      return [[path, stats], ...(stats?.isDirectory() ? walk(tree, undefined, path) : [])];
    };
    return tolerating(['EACCES'], () =>
      digest(this.output.flatMap(entriesOf).map(([path, stats]) => [path, stats?.ino, stats?.ctimeMs])),
    );
  }
}
