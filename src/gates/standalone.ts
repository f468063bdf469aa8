import { join } from 'node:path';
import type { Config } from '../protocol/config.ts';
import { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import { newKey } from '../store/handover.ts';
import { type Home, trialsPath } from '../store/home.ts';
import { makeFolder } from '../system/files.ts';
import type { Job } from '../workspace/job.ts';
import { takeLease } from '../workspace/pool.ts';
import { Workspace } from '../workspace/workspace.ts';
import { GateRunner } from './gate-runner.ts';

/** What a command that runs gates without an agent works with. */
export interface CommandContext {
  home: Home;
  config: Config;
  sandbox: CodexSandbox;
  signal: AbortSignal;
  /** Says what is going on, since gates take a while. */
  say: (words: string) => void;
}

export function commandContext(
  home: Home,
  config: Config,
  signal: AbortSignal,
  say: CommandContext['say'] = () => {},
): CommandContext {
  return { home, config, sandbox: new CodexSandbox(config), signal, say };
}

/** Lends a workspace of the pool, under a task's own sandbox rules, for gates that belong to no one task. */
export async function withGateRunner<T>(
  context: CommandContext,
  job: Pick<Job, 'repo' | 'settings' | 'taskId' | 'base'> & { trusted: string },
  use: (runner: GateRunner) => Promise<T>,
): Promise<T> {
  const { home, config, sandbox, signal } = context;
  const lease = await takeLease(job.repo);
  try {
    const workspace = new Workspace(lease, {
      ...job,
      home,
      config,
      sandbox,
      supervisor: { signal, onSpawn: (_child, name) => context.say(`  ${name}`) },
    });
    return await use(new GateRunner(workspace, job.trusted, makeFolder(join(trialsPath(home), newKey()))));
  } finally {
    lease.claim.release();
  }
}
