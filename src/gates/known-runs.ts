import { join } from 'node:path';
import { allowedReads } from '../protocol/settings.ts';
import { ageMs, DAY_MS, makeFolder, readCache } from '../system/files.ts';
import { digest } from '../system/text.ts';
import { copyPaths, readCopies } from '../workspace/copies.ts';
import { installKey } from '../workspace/install/provision.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Goes up when `GateRun` changes, so that no run is recalled in an older shape. */
const CACHE_FORMAT = 3;

/** What is asked: a kind of fact about some commands, on one tree or on any. */
interface Question {
  what: string;
  tree: string | undefined;
  commands: string[];
}

/** Where an answer is kept. The name covers all else that the commands can see: the install, variables and copied files. */
export async function knownPath(
  workspace: Workspace,
  trusted: string,
  { what, tree, commands }: Question,
): Promise<string> {
  const { repo, settings, config } = workspace;
  const install = await installKey(workspace, trusted);
  const inputs = [
    allowedReads(join(repo.root, repo.folder), config),
    readCopies(repo, copyPaths(repo, settings.copy)),
    config.pass_env.map((name) => process.env[name]),
    settings.env,
    settings.services,
  ];
  const key = [CACHE_FORMAT, what, tree, repo.folder, commands, install, inputs, settings.network, settings.sandbox];
  return join(makeFolder(join(repo.pool, 'baselines')), `${digest(key, 24)}.json`);
}

/** Whether something is kept at a `knownPath`, and is not too old. */
export function isKnown(path: string): boolean {
  return ageMs(path) < DAY_MS;
}

export function readKnown<T>(path: string): T | undefined {
  return isKnown(path) ? readCache<T>(path) : undefined;
}
