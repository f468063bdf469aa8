import type { Verdict } from '../../protocol/answers.ts';
import type { Diffstat, Reason } from '../../protocol/evidence.ts';
import { describeFinding, weightOf } from '../../protocol/findings.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import type { StackPlace } from '../../protocol/landing.ts';
import { parseTime } from '../../protocol/options.ts';
import type { Outcome } from '../../protocol/outcome.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';
import { commandLine, type Home } from '../../store/home.ts';
import { readOutcome } from '../../store/outbox/outbox.ts';
import { type Pause, readPauses } from '../../store/queue/pause.ts';
import { Fault } from '../../system/errors.ts';
import { DAY_MS } from '../../system/files.ts';
import { oneLine } from '../../system/text.ts';
import type { QueueStatus } from '../home.ts';
import { type Overview, readOverview, type Row } from './overview.ts';

export interface DigestEntry {
  task_id: string;
  title: string;
  repo: string | null;
  verdict: Verdict | null;
  reason: Reason | null;
  branch: string | null;
  diffstat: Diffstat | null;
  stack: StackPlace | null;
  pull_request: PullRequestStatus | null;
  doubts: string[];
  seconds: number;
  tokens: number;
  /** Commands to paste. */
  next: string[];
}

/** `tasks` has the newest, up to 50, and first those with doubts. */
export interface DigestSection {
  count: number;
  tasks: DigestEntry[];
}

export interface Digest extends QueueStatus {
  schema_version: number;
  since: string;
  until: string;
  /** The queue's pause and each backend's. `pause` is the first. */
  pauses: Pause[];
  /** These two hold whatever still waits for the lead, however old. */
  needs_you: DigestSection;
  ready: DigestSection;
  failed: DigestSection;
  /** Passed, with nothing left to land. */
  finished: DigestSection;
  earlier_failures: number;
  running: number;
  queued: number;
  /** Of the tasks that stopped in the period, over their whole lives. */
  totals: { tasks: number; passed: number; seconds: number; tokens: number };
  /** Commands for the queue as a whole. */
  next: string[];
}

const MOST_LISTED = 50;
const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: DAY_MS, w: 7 * DAY_MS };

/** What happened since a time, and what waits for the lead. Only the tasks that are listed cost a read of their own. */
export async function readDigest(home: Home, from = new Date(Date.now() - DAY_MS)): Promise<Digest> {
  return digestOf(home, await readOverview(home), from, MOST_LISTED);
}

/** The digest of an overview that is at hand, with at most `most` tasks listed in each section. */
export function digestOf(home: Home, overview: Overview, from: Date, most: number): Digest {
  const [since, until] = [from.toISOString(), new Date().toISOString()];
  const { groups, agent_running, held, pause } = overview;
  const isRecent = ({ updated_at }: Row): boolean => updated_at >= since;
  const resolutions = new Map(groups.closed.filter(({ resolves }) => resolves).map((row) => [row.task_id, row]));
  const section = (rows: Row[], nextOf: (row: Row, outcome?: Outcome) => string[]): DigestSection => ({
    count: rows.length,
    tasks: rows
      .toSorted((a, b) => Number(a.updated_at < b.updated_at) - Number(a.updated_at > b.updated_at))
      .slice(0, most)
      .map((row) => entryOf(home, row, nextOf, resolutions.get(row.stack?.resolution ?? '')))
      .toSorted((a, b) => Math.sign(b.doubts.length) - Math.sign(a.doubts.length)),
  });
  const show = ({ task_id }: Row): string[] => [commandLine(home, 'show', task_id)];
  const steps = (row: Row, outcome?: Outcome): string[] => {
    // `show` leads to the diff and the logs, so only the commands that decide something are given.
    const deciding = outcome?.next_steps?.filter((step) => !/^(#|intray (diff|logs) )/.test(step)) ?? [];
    return deciding.length > 0 && row.verdict !== null ? deciding : [...show(row), ...deciding];
  };
  const land = (row: Row): string[] => {
    const state = row.stack?.state ?? 'stacked';
    if (row.pull_request || state === 'resolving') return show(row);
    const asking = groups.answer.find(({ resolves }) => resolves === row.task_id);
    if (asking) return show(asking);
    return [
      commandLine(home, state === 'clash' ? 'redo' : 'land', row.task_id, /needs|held/.test(state) ? '--preview' : ''),
    ];
  };

  const failed = groups.failed.filter(isRecent);
  const stopped = [groups.answer, groups.land, groups.pull_request, groups.failed, groups.closed]
    .flat()
    .filter(isRecent);
  const sum = (field: 'seconds' | 'tokens'): number => stopped.reduce((total, row) => total + row[field], 0);
  const isPassed = ({ verdict }: Row): boolean => verdict === 'PASS';
  return {
    schema_version: SCHEMA_VERSION,
    since,
    until,
    agent_running,
    held,
    pause,
    pauses: readPauses(home),
    needs_you: section(groups.answer, steps),
    ready: section([...groups.land, ...groups.pull_request], land),
    failed: section(failed, steps),
    // A resolution lands as a part of the task that it fits in.
    finished: section(
      groups.closed.filter((row) => isRecent(row) && isPassed(row) && !row.resolves),
      show,
    ),
    earlier_failures: groups.failed.length - failed.length,
    running: groups.running.length,
    queued: groups.queued.length,
    totals: {
      tasks: stopped.length,
      passed: stopped.filter(isPassed).length,
      seconds: sum('seconds'),
      tokens: sum('tokens'),
    },
    next: [
      held && commandLine(home, 'resume'),
      !agent_running && groups.queued.length + groups.running.length > 0 && commandLine(home, 'run'),
      groups.land.length > 1 && commandLine(home, 'land', undefined, '--all'),
    ].filter((command) => command !== false),
  };
}

/** Reads `90m`, `12h`, `3d`, `1w`, the last time that the clock showed `18:00`, or an ISO time. */
export function parseSince(text: string): Date {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?)\s*([mhdw])$/.exec(text) ?? [];
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  const time = new Date(count ? Date.now() - Number(count) * (UNIT_MS[unit] ?? 0) : Date.now());
  if (hours && time.setHours(Number(hours), Number(minutes), 0, 0) > Date.now()) time.setDate(time.getDate() - 1);
  if (!count && !hours) time.setTime(/^\d{4}-\d\d-\d\d/.test(text) ? parseTime(text) : NaN);
  if (time.getTime() <= Date.now()) return time;
  throw new Fault('usage', `"${oneLine(text)}" is not a time in the past, such as 12h, 3d, 18:00 or 2027-01-31T22:00`);
}

function entryOf(
  home: Home,
  row: Row,
  nextOf: (row: Row, outcome?: Outcome) => string[],
  resolution?: Row,
): DigestEntry {
  const { task_id, title, repo, verdict, reason, branch, diffstat, seconds, tokens } = row;
  const outcome = readOutcomeIfAble(home, row.folder);
  const doubts = [outcome, resolution && readOutcomeIfAble(home, resolution.folder)]
    .flatMap((it) => it?.findings ?? [])
    .filter((finding) => weightOf(finding) !== 'note');
  return {
    task_id,
    title,
    repo,
    verdict,
    reason,
    branch,
    diffstat,
    stack: row.stack ?? null,
    pull_request: row.pull_request ?? null,
    doubts: doubts.map((finding) => oneLine(describeFinding(finding), 300)),
    seconds,
    tokens,
    next: nextOf(row, outcome),
  };
}

/** One task that a newer intray wrote must not hide the rest. */
function readOutcomeIfAble(home: Home, folder: string): Outcome | undefined {
  try {
    return readOutcome(home, folder)?.outcome;
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}
