import { join } from 'node:path';
import type { Config } from '../protocol/config.ts';
import type { Settings } from '../protocol/settings.ts';
import { newKey } from '../queue/handover.ts';
import { type Home, trialsPath } from '../queue/home.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { makeFolder } from '../system/files.ts';
import { takeSlot } from '../workspace/pool.ts';
import type { Repo } from '../workspace/repo.ts';
import { Workspace } from '../workspace/workspace.ts';
import { Bench } from './bench.ts';

/** What a command that runs gates without an agent works with. */
export interface Tools {
  home: Home;
  config: Config;
  sandbox: Sandbox;
  signal: AbortSignal;
  /** Says what is going on, since gates take a while. */
  say: (words: string) => void;
}

export function toolsFor(home: Home, config: Config, signal: AbortSignal, say: Tools['say'] = () => {}): Tools {
  return { home, config, sandbox: new Sandbox(config), signal, say };
}

/** Lends a workspace of the pool, under a task's own sandbox rules, for gates that belong to no one task. */
export async function borrowBench<T>(
  tools: Tools,
  job: { repo: Repo; settings: Settings; taskId: string; trusted: string },
  use: (bench: Bench) => Promise<T>,
): Promise<T> {
  const { home, config, sandbox, signal } = tools;
  const slot = await takeSlot(job.repo);
  try {
    const workspace = new Workspace(slot, () => ({
      ...job,
      home,
      config,
      sandbox,
      supervisor: { signal, onSpawn: (_child, name) => tools.say(`  ${name}`) },
    }));
    return await use(new Bench(workspace, job.trusted, makeFolder(join(trialsPath(home), newKey()))));
  } finally {
    slot.claim.release();
  }
}
