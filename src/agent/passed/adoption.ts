import { join } from 'node:path';
import type { Logger } from 'pino';
import { findHandMade } from '../../git/history/hand-made.ts';
import { listBranches } from '../../git/refs.ts';
import { isMidOperation } from '../../git/repo.ts';
import type { Config } from '../../protocol/config.ts';
import type { Reply } from '../../protocol/reply.ts';
import { placeFor } from '../../store/handover.ts';
import type { Home } from '../../store/home.ts';
import { ledgerPath, readLedger, type Row } from '../../store/indexes/ledger.ts';
import { listMail, postMail } from '../../store/intake/mailbox.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { tryClaim } from '../../system/claim.ts';
import { DAY_MS, statOf, writeJson } from '../../system/files.ts';
import { rememberRecent } from '../../system/recent.ts';
import { repoAt } from '../../workspace/open-repo.ts';

/** An idle agent looks twice a minute, and need not read a long ledger each time. */
const lastPassed = rememberRecent<Row[]>(1);

/** Sends a `retry` to each passed task whose branch holds commits made by hand, as its lead could. */
export async function retryHandMade(home: Home, config: Config, log: Logger, signal: AbortSignal): Promise<void> {
  try {
    const moved = await listMoved(home, config, signal);
    // Two agents must not both send it.
    const claim = moved.length > 0 && (await tryClaim(join(home.agent, 'adoption')));
    if (!claim) return;
    try {
      for (const { folder } of moved) {
        await retryIfHandMade(home, config, folder, signal).catch((err: unknown) =>
          log.warn({ task: folder, err }, 'Cannot look for commits made by hand'),
        );
      }
    } finally {
      claim.release();
    }
  } catch (err) {
    log.warn({ err }, 'Cannot look for commits made by hand');
  }
}

/** The tasks that passed within `retention_days`, and whose branch is at another commit. One git call for each repository. */
async function listMoved(home: Home, config: Config, signal: AbortSignal): Promise<Row[]> {
  const since = Date.now() - config.retention_days * DAY_MS;
  const ledger = statOf(ledgerPath(home));
  const passed = await lastPassed(`${home.root} ${ledger?.size} ${ledger?.mtimeMs} ${config.retention_days}`, () =>
    Promise.resolve(
      [...readLedger(home).values()].filter(
        ({ state, branch, updated_at }) => state === 'done' && branch && Date.parse(updated_at) > since,
      ),
    ),
  );
  const moved: Row[] = [];
  for (const [cwd, rows] of Map.groupBy(passed, ({ repo }) => repo ?? '')) {
    const listed = await listBranches({ cwd, signal }).catch(() => '');
    const tips = new Map([...listed.matchAll(/^(\w+) refs\/heads\/(.+)$/gm)].map(([, tip, name]) => [name, tip]));
    moved.push(...rows.filter(({ branch, commit }) => (tips.get(branch ?? '') ?? commit) !== commit));
  }
  return moved;
}

async function retryIfHandMade(home: Home, config: Config, folder: string, signal: AbortSignal): Promise<void> {
  // The mail is read first: a reply leaves the mailbox only once the state shows it.
  if (listMail(home).some((mail) => mail.folder === folder)) return;
  const state = readState(home, folder);
  const repo = repoAt(readTask(home, folder).accepted.location, config.workspaces_dir, signal);
  if (state.state !== 'done' || isMidOperation(repo, state.work.branch?.name ?? '')) return;
  if (!(await findHandMade(repo, state))) return;
  const file = placeFor(home.inbox, 'adopt');
  writeJson(file.path, { reply_to: state.task_id, action: 'retry' } satisfies Reply);
  postMail(home, file, folder);
}
