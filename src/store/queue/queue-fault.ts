import { join } from 'node:path';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { Outcome } from '../../protocol/outcome.ts';
import type { PauseCode } from '../../protocol/reasons.ts';
import type { QueueFault } from '../../system/errors.ts';
import { makeFolder, writeJson } from '../../system/files.ts';
import { commandLine, type Home } from '../home.ts';
import { queueNotice } from '../outbox/notices.ts';
import { clearPauses, type Pause, pausePath, readPauses, subjectOf } from './pause.ts';

const FIRST_PROBE_MS = 30_000;
const LONGEST_PROBE_MS = 15 * 60_000;
/** Looking at the disk costs nothing, so it needs no backoff. */
const ON_DISK: PauseCode[] = ['low_disk', 'missing_cli'];
const DISK_PROBE_MS = 5000;

/** Pauses one backend, or else the whole queue, and says why in `outbox/_queue/escalation.json`. */
export function pauseQueue(home: Home, { code, message, cure = '', until }: QueueFault, backend?: string): Pause {
  const now = Date.now();
  const pauses = readPauses(home);
  const earlier = pauses.find((pause) => pause.backend === backend);
  const knownEnd = until && until.getTime() > now ? until.getTime() : undefined;
  // Tasks that were already running meet the same fault; only a failed probe lengthens the wait.
  if (earlier && Date.parse(earlier.resume_at) >= (knownEnd ?? now)) return earlier;

  const failures = (earlier?.failures ?? 0) + 1;
  const backoff = ON_DISK.includes(code)
    ? DISK_PROBE_MS
    : Math.min(FIRST_PROBE_MS * 2 ** (failures - 1), LONGEST_PROBE_MS);
  const since = earlier?.since ?? new Date(now).toISOString();
  const resume_at = new Date(knownEnd ?? now + backoff).toISOString();
  const pause = { code, message, cure, since, resume_at, failures, backend };
  const others = pauses.filter((other) => other !== earlier);
  writePauses(home, [pause, ...others]);
  if (earlier?.code !== code) queueNotice(home, escalationOf(home, pause, others), escalationPath(home));
  return pause;
}

/** Ends the pause of one backend, or else that of the whole queue. The others stay. */
export function liftPause(home: Home, backend?: string): void {
  writePauses(
    home,
    readPauses(home).filter((pause) => pause.backend !== backend),
  );
}

/** The pause that readers are shown is the whole queue's, or else the one that ends first. */
function writePauses(home: Home, pauses: Pause[]): void {
  const rank = ({ backend, resume_at }: Pause): number => (backend === undefined ? -1 : Date.parse(resume_at));
  const [first, ...others] = pauses.toSorted((a, b) => rank(a) - rank(b));
  if (!first) return clearPauses(home);
  writeJson(pausePath(home), { schema_version: SCHEMA_VERSION, ...first, ...(others.length > 0 && { others }) });
  writeJson(escalationPath(home), escalationOf(home, first, others));
}

function escalationPath(home: Home): string {
  return join(makeFolder(join(home.outbox, '_queue')), 'escalation.json');
}

function escalationOf(home: Home, pause: Pause, others: Pause[]): Outcome {
  const { code, message, cure, since, resume_at, backend } = pause;
  const sentences = [
    `${subjectOf(pause)} is paused, and no task has failed. ${cure} It tries again at ${resume_at}.`,
    ...(backend === undefined ? [] : ['Tasks that can use another backend go on.']),
    ...others.map((other) => `${subjectOf(other)} is paused too (${other.code}), until ${other.resume_at}.`),
  ];
  return Outcome.parse({
    schema_version: SCHEMA_VERSION,
    task_id: '_queue',
    state: 'waiting',
    verdict: 'BLOCKED',
    summary: sentences.join(' '),
    started_at: since,
    reason: { code, message },
    questions: [],
    next_steps: [`# ${cure}`, commandLine(home, 'resume')],
    request_id: null,
    resume_at,
  });
}
