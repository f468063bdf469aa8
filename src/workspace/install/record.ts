import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gather } from '../../ecosystems/index.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { erase } from '../../system/erase.ts';
import { listFolder, readCache, remove, statOf, toJson } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { findProgram, systemProgram } from '../../system/process/programs.ts';
import { digest } from '../../system/text.ts';
import { isLinked } from '../links.ts';
import type { Workspace } from '../workspace.ts';

/** What setup left in a workspace. */
export interface Installed {
  key: string;
  /** The untracked paths that stay from task to task. */
  kept: string[];
  /** Commands that run again, offline, on each commit that is gated. */
  scripts: string[];
  /** Those commands make files that the model needs too. */
  generates: boolean;
  /** Setup made output from the base's source, and cannot make it again without the network. */
  isStale: boolean;
  /** A package's install script could not reach the network, so the install was made without such scripts. */
  isBare: boolean;
}

/** The same, before it is keyed to what it was made from. */
export type Products = Omit<Installed, 'key'>;

const TOOL_CACHES = gather(({ install }) => install?.toolCaches);

export function recordInstall(workspace: Workspace, installed: Installed): void {
  const record = { schema_version: SCHEMA_VERSION, ...installed, outline: outline(workspace, installed.kept) };
  writeFileSync(recordPath(workspace), toJson(record));
}

export function forgetInstall(workspace: Workspace): void {
  remove(recordPath(workspace));
}

export function readInstall(workspace: Workspace): (Installed & { outline: string }) | undefined {
  return readCache(recordPath(workspace));
}

/** Whether the kept paths are as setup left them. An edit can restore a file's mtime, but not its ctime. */
export async function isIntact(workspace: Workspace, installed: Installed & { outline: string }): Promise<boolean> {
  if (installed.outline !== outline(workspace, installed.kept)) return false;
  const folders = installed.kept
    .map((path) => join(workspace.tree, path))
    .filter((path) => statOf(path)?.isDirectory());
  if (folders.length === 0) return true;
  if (folders.some((folder) => isLinked(workspace.tree, folder))) return false;
  for (const folder of folders) for (const name of TOOL_CACHES) await erase(join(folder, name));
  const { exitCode, stdout } = await capture([
    systemProgram('find'),
    ...folders,
    '-mindepth',
    '1',
    '-cnewer',
    recordPath(workspace),
    '-print',
    '-quit',
  ]);
  return exitCode === 0 && stdout.length === 0;
}

/** Changes when one of these programs is replaced. */
export function runtimeOf(programs: readonly string[]): string {
  return digest(
    programs.map((name) => {
      const file = findProgram(name);
      const stats = file ? statSync(file) : undefined;
      return [name, stats?.size, stats?.mtimeMs];
    }),
  );
}

/** The top level, whose folders' own times move whenever a tool's cache comes and goes. */
function outline(workspace: Workspace, kept: readonly string[]): string {
  return digest(
    kept.map((path) => {
      const full = join(workspace.tree, path);
      const stats = statOf(full);
      return stats?.isDirectory()
        ? [
            stats.ino,
            listFolder(full)
              .filter((name) => !TOOL_CACHES.includes(name))
              .toSorted(),
          ]
        : stats?.ctimeMs;
    }),
  );
}

function recordPath(workspace: Workspace): string {
  return join(workspace.lease.path, 'installed.json');
}
