import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { Outcome } from '../../protocol/outcome.ts';
import type { PauseCode } from '../../protocol/reasons.ts';
import type { QueueFault } from '../../system/errors.ts';
import { makeFolder, writeJson } from '../../system/files.ts';
import { commandLine, type Home } from '../home.ts';
import { queueNotice } from '../outbox/notices.ts';
import { type Pause, pausePath, readPause } from './pause.ts';

const FIRST_PROBE_MS = 30_000;
const LONGEST_PROBE_MS = 15 * 60_000;
/** Looking at the disk costs nothing, so it needs no backoff. */
const ON_DISK: PauseCode[] = ['low_disk', 'missing_cli'];
const DISK_PROBE_MS = 5000;

/** Pauses the queue and says why in `outbox/_queue/escalation.json`. */
export function pauseQueue(home: Home, { code, message, cure = '', until }: QueueFault): Pause {
  const now = Date.now();
  const earlier = readPause(home);
  const knownEnd = until && until.getTime() > now ? until.getTime() : undefined;
  // Tasks that were already running meet the same fault; only a failed probe lengthens the wait.
  if (earlier && Date.parse(earlier.resume_at) >= (knownEnd ?? now)) return earlier;

  const failures = (earlier?.failures ?? 0) + 1;
  const backoff = ON_DISK.includes(code)
    ? DISK_PROBE_MS
    : Math.min(FIRST_PROBE_MS * 2 ** (failures - 1), LONGEST_PROBE_MS);
  const since = earlier?.since ?? new Date(now).toISOString();
  const pause = { code, message, cure, since, resume_at: new Date(knownEnd ?? now + backoff).toISOString(), failures };
  writeJson(pausePath(home), { schema_version: SCHEMA_VERSION, ...pause });

  const path = join(makeFolder(join(home.outbox, '_queue')), 'escalation.json');
  const outcome = Outcome.parse({
    schema_version: SCHEMA_VERSION,
    task_id: '_queue',
    state: 'waiting',
    verdict: 'BLOCKED',
    summary: `The queue is paused, and no task has failed. ${cure} It tries again at ${pause.resume_at}.`,
    started_at: since,
    reason: { code, message },
    questions: [],
    next_steps: [`# ${cure}`, commandLine(home, 'resume')],
    request_id: null,
    resume_at: pause.resume_at,
  });
  writeJson(path, outcome);
  if (earlier?.code !== code) queueNotice(home, outcome, path);
  return pause;
}
