import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { commitOf } from '../protocol/state.ts';
import type { TaskRun } from '../runner/run.ts';
import { publishWork } from '../runner/save.ts';
import { makeFolder } from '../system/files.ts';
import { refuseFilters } from './conventions.ts';
import type { Update } from './messages.ts';
import { unpackChecked } from './packs.ts';

/** Takes a worker's update into the task's own files. What the lead or the hub has decided stays the hub's. */
export async function applyUpdate(run: TaskRun, { worker, state, event, pack, files }: Update): Promise<void> {
  for (const { path, data, append } of files) {
    makeFolder(dirname(join(run.path, path)));
    writeFileSync(join(run.path, path), Buffer.from(data, 'base64'), { flag: append ? 'a' : 'w' });
  }
  if (pack) await unpackChecked(run.repo.store, pack);
  for (const [key, tokens] of Object.entries(state?.usage ?? {})) run.count({ key, tokens });
  // The work itself may be the first to ask for a filter.
  const received = pack && state && commitOf(state);
  if (received) await refuseFilters(run.repo, received);

  const { task_id, owner, base, branch, approvals, replies, options, usage, job, deaths, phase } = run.state;
  const theirs = state ?? run.state;
  const kept = {
    task_id,
    owner,
    base,
    branch,
    approvals,
    replies,
    options,
    usage,
    deaths: theirs.phase === phase ? deaths : 0,
  };
  const merged = {
    ...theirs,
    ...kept,
    state: 'running' as const,
    waiting_for: null,
    command: null,
    worker,
    job: job && { ...job, heard: job.heard + 1 },
  };
  // A worker that is interrupted hands the task back, and for the lead it is still running.
  run.store(merged, event === 'interrupted' ? undefined : event);
  const commit = commitOf(merged);
  if (commit && commit !== branch?.commit) await publishWork(run, commit);
}
