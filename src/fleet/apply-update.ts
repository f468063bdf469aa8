import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writePatch } from '../git/diff.ts';
import { baseOf } from '../protocol/state.ts';
import { countTokens } from '../runner/asking/ask-model.ts';
import { attemptFolder, type TaskRun } from '../runner/run.ts';
import { publishWork } from '../runner/saving/save.ts';
import { PATCH } from '../store/tasks/attempts.ts';
import { makeFolder } from '../system/files.ts';
import { refuseFilters } from './conventions.ts';
import type { Update } from './messages.ts';
import { unpackChecked } from './packs.ts';

/** Takes a worker's update into the task's own files. Its events go through the hub's own `next`, like any others. */
export async function applyUpdate(run: TaskRun, { worker, events, pack, files }: Update): Promise<void> {
  for (const { path, data, append } of files) {
    makeFolder(dirname(join(run.path, path)));
    writeFileSync(join(run.path, path), Buffer.from(data, 'base64'), { flag: append ? 'a' : 'w' });
  }
  if (pack) await unpackChecked(run.repo.store, pack);
  for (const event of events) if (event.type === 'tokens_used') countTokens(run, event);
  const commit = events.findLast((event) => event.type === 'committed')?.commit;
  if (commit) {
    // The work itself may be the first to ask for a filter. It then gets no branch, and is kept as a patch.
    await refuseFilters(run.repo, commit).catch(async (error: unknown) => {
      await writePatch(run.repo, baseOf(run.state).commit, commit, join(attemptFolder(run), PATCH));
      throw error;
    });
  }
  // In one write with the count of updates, so that a hub which restarts applies none twice.
  run.record({ type: 'job_heard', worker }, ...events);
  if (commit) await publishWork(run, commit);
}
