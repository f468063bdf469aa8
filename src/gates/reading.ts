import type { Sink } from '../ecosystems/formats.ts';
import { gather } from '../ecosystems/index.ts';
import type { Tally } from '../protocol/evidence.ts';
import { statOf } from '../system/files.ts';
import { readLines } from '../system/lines.ts';
import { plain } from '../system/text.ts';
import type { RewritePaths } from './output-paths.ts';

const LONGEST_LINE = 1000;
const MOST_FAILURES = 5000;
const FORMATS = gather(({ output }) => output?.formats);
const PACKAGE_PREFIXES = gather(({ output }) => output?.packagePrefix);

/** How the shell, the system and the sandbox's proxy say that a gate cannot run. Each ecosystem adds its tools' words. */
const NO_TOOL = /: (command )?not found$|command not found: /;
const NO_NETWORK =
  /Network is unreachable|Temporary failure in name resolution|Could not resolve host|CONNECT tunnel failed|blocked-by-allowlist/;
const OBSTACLES = {
  tool: [NO_TOOL, ...gather(({ output }) => output?.missingTool)],
  network: [NO_NETWORK, ...gather(({ output }) => output?.noNetwork)],
};

/** What a gate's output says. */
export interface Reading {
  failures: string[];
  /** Null when no known test runner reported. */
  tally: Tally | null;
  /** A line which says that the gate could not run at all. */
  obstacle: { kind: keyof typeof OBSTACLES; line: string } | null;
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
  const reading: Reading = { failures: [], tally: null, obstacle: null };
  if (!statOf(log)?.size) return reading;
  reading.tally = await scanLog(log, rewrite, (line, failures) => {
    if (passed) return;
    if (reading.failures.length <= MOST_FAILURES) reading.failures.push(...failures);
    for (const kind of ['tool', 'network'] as const) {
      if (OBSTACLES[kind].some((pattern) => pattern.test(line))) reading.obstacle ??= { kind, line };
    }
  });
  // A list that was cut cannot be compared, and what cannot be compared counts as new.
  return reading.failures.length > MOST_FAILURES ? { ...reading, failures: [] } : reading;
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
