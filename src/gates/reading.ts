import type { Tally } from '../protocol/evidence.ts';
import { statOf } from '../system/files.ts';
import { readLines } from '../system/lines.ts';
import { plain } from '../system/text.ts';
import { FORMATS, type Sink } from './formats.ts';

const LONGEST_LINE = 1000;
const MOST_FAILURES = 5000;
/** What pnpm, Turborepo and Bun put before each line of a package's output. */
const PACKAGE_PREFIX = /^[\w@./-]+[ :](?:test|build|lint|typecheck|type-check|tsc)(?::[\w-]+)*: ?/;

const OBSTACLES = {
  tool: /: (command )?not found$|No module named (pytest|mypy|ruff)$|no such command: `clippy`|command not found: /,
  network:
    /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|Network is unreachable|Temporary failure in name resolution|Could not resolve host|Tunnel connection failed: 403|CONNECT tunnel failed|Proxy response \(403\)|blocked-by-allowlist|dial tcp: lookup |failed to lookup address|UnknownHostException/,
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
  tree: string,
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
    const line = plain(raw).replaceAll(`${tree}/`, '').trimEnd();
    const prefix = PACKAGE_PREFIX.exec(line)?.[0] ?? '';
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

export async function readLog(log: string, tree: string, passed: boolean): Promise<Reading> {
  const reading: Reading = { failures: [], tally: null, obstacle: null };
  if (!statOf(log)?.size) return reading;
  reading.tally = await scanLog(log, tree, (line, failures) => {
    if (passed) return;
    if (reading.failures.length <= MOST_FAILURES) reading.failures.push(...failures);
    for (const kind of ['tool', 'network'] as const) {
      if (OBSTACLES[kind].test(line)) reading.obstacle ??= { kind, line };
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
