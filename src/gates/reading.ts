import type { Sink } from '../ecosystems/formats.ts';
import { gather } from '../ecosystems/index.ts';
import type { Tally } from '../protocol/evidence.ts';
import { statOf } from '../system/files.ts';
import { readLines } from '../system/lines.ts';
import { plain } from '../system/text.ts';
import { lineKey } from './control/likeness.ts';
import { FETCH_FAILED, type Obstacles, obstaclesIn } from './control/obstacles.ts';
import type { RewritePaths } from './output-paths.ts';

const LONGEST_LINE = 1000;
const MOST_FAILURES = 5000;
const MOST_LINE_KEYS = 20_000;
const FORMATS = gather(({ output }) => output?.formats);
const PACKAGE_PREFIXES = gather(({ output }) => output?.packagePrefix);
const FAILURE_FILES = gather(({ output }) => output?.failureFile);
/** As compilers and linters say it. What tests throw or log is capitalised or indented. */
const TOOL_ERROR = /^(\S+:\d+:? )?(error|fatal): /;

/** What a gate's output says. */
export interface Reading {
  failures: string[];
  /** Null when no known test runner reported. */
  tally: Tally | null;
  obstacles: Obstacles;
  /** The distinct lines of a failed run, for comparing it with another in any format. */
  lineKeys: string[];
  /** What failed besides the names: the files of failures whose names leave them out, and the errors of unknown tools. */
  alarms: string[];
}

/** Calls `onLine` with each line of a log, made independent of its workspace, and the failures that the line names. */
export async function scanLog(
  log: string,
  rewrite: RewritePaths,
  onLine: (line: string, failures: string[]) => void,
): Promise<Tally | null> {
  let tally: Tally | null = null;
  let named: string[] = [];
  const sink: Sink = {
    failure: (id) => named.push(id),
    count({ passed = 0, failed = 0, skipped = 0 }) {
      tally = {
        passed: passed + (tally?.passed ?? 0),
        failed: failed + (tally?.failed ?? 0),
        skipped: skipped + (tally?.skipped ?? 0),
      };
    },
  };
  // Packages run side by side, so each prefix gets readers of its own.
  const readers = new Map<string, ((line: string) => void)[]>();
  await readLines(log, LONGEST_LINE, (raw) => {
    const line = rewrite(plain(raw)).trimEnd();
    const prefix = PACKAGE_PREFIXES.map((pattern) => pattern.exec(line)?.[0]).find(Boolean) ?? '';
    const own = readers.get(prefix.trim()) ?? FORMATS.map((format) => format(sink));
    if (readers.size < 1000) readers.set(prefix.trim(), own);
    for (const read of own) read(line.slice(prefix.length));
    onLine(
      line,
      named.map((id) => prefix + id),
    );
    named = [];
  });
  return tally;
}

export async function readLog(log: string, rewrite: RewritePaths, passed: boolean): Promise<Reading> {
  const failures: string[] = [];
  const obstacles: Obstacles = {};
  const lineKeys = new Set<string>();
  const alarms = new Set<string>();
  if (!statOf(log)?.size) return { failures, tally: null, obstacles, lineKeys: [], alarms: [] };
  let refusalInFailure: string | undefined;
  let failedFetch: string | undefined;
  const tally = await scanLog(log, rewrite, (line, named) => {
    if (passed) return;
    if (failures.length <= MOST_FAILURES) failures.push(...named);
    for (const kind of obstaclesIn(line)) {
      obstacles[kind] ??= line;
      if (kind === 'service' && failures.length > 0) refusalInFailure ??= line;
    }
    if (FETCH_FAILED.test(line)) failedFetch ??= line;
    const key = lineKeys.size < MOST_LINE_KEYS && lineKey(line);
    if (key) lineKeys.add(key);
    const alarm = named.length === 0 && alarms.size < MOST_FAILURES && alarmIn(line);
    if (alarm) alarms.add(alarm);
  });
  // Passing tests often log a connection that they meant to be refused. Runners print a failure's details after its name.
  if (failures.length > 0 && tally?.passed) obstacles.service = refusalInFailure;
  if (!tally?.passed) obstacles.network ??= failedFetch;
  // A list that was cut cannot be compared by name.
  return {
    failures: failures.length > MOST_FAILURES ? [] : failures,
    tally,
    obstacles,
    lineKeys: [...lineKeys],
    alarms: [...alarms],
  };
}

function alarmIn(line: string): string | undefined {
  const file = FAILURE_FILES.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
  return file ? `A test fails in ${file}` : TOOL_ERROR.test(line) ? line : undefined;
}

/** The alarms of a run that the base's run lacks, which an old failure's name must not hide. */
export function newAlarms(run: Reading, base: Reading): string[] {
  const keyOf = (alarm: string): string | undefined => (TOOL_ERROR.test(alarm) ? lineKey(alarm) : alarm);
  const known = new Set(base.alarms.map(keyOf));
  return run.alarms.filter((alarm) => !known.has(keyOf(alarm)));
}

/** Sorts failures against the base's. A name that occurs more often than it did is new. */
export function compareFailures(
  now: readonly string[],
  base: readonly string[],
): { new: string[]; preexisting: string[]; fixed: string[] } {
  const unmatched = new Map<string, number>();
  for (const id of base) unmatched.set(id, (unmatched.get(id) ?? 0) + 1);
  const sorted = { new: [] as string[], preexisting: [] as string[] };
  for (const id of now) {
    const left = unmatched.get(id) ?? 0;
    unmatched.set(id, left - 1);
    sorted[left > 0 ? 'preexisting' : 'new'].push(id);
  }
  return { ...sorted, fixed: [...unmatched].filter(([, left]) => left > 0).map(([id]) => id) };
}
