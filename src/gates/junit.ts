import { constants } from 'node:fs';
import { lstat, open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Tally } from '../protocol/evidence.ts';
import { isObject } from '../protocol/reading/lenient.ts';
import { oneLine } from '../system/text.ts';
import { totalOf } from './counts.ts';
import type { Reading } from './reading.ts';

const MOST_FOLDERS = 20_000;
const MOST_REPORTS = 5000;
const MOST_BYTES = 32 * 1024 * 1024;
/** Installed packages and test data, which may hold reports of tests that did not run here. */
const SKIPPED_FOLDER = /^(\.git|node_modules|\.?venv|_*fixtures?_*|testdata|(test-)?classes|resources)$/;

export interface TestCase {
  /** The class or file, and the name. */
  id: string;
  name: string;
  status: keyof Tally;
}

/** The XML files in `tree` that were written at or after `sinceMs`, counted from it. Links are not followed. */
export async function findNewXml(tree: string, sinceMs: number): Promise<string[]> {
  const found: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    // A gate may leave a folder unreadable, and a report is only a help.
    for (const entry of await readdir(join(tree, folder), { withFileTypes: true }).catch(() => [])) {
      const path = join(folder, entry.name);
      if (entry.isDirectory() && !SKIPPED_FOLDER.test(entry.name) && folders.length < MOST_FOLDERS) folders.push(path);
      if (!entry.isFile() || !entry.name.endsWith('.xml')) continue;
      const stats = await lstat(join(tree, path)).catch(() => undefined);
      if (stats && stats.mtimeMs >= sinceMs) found.push(path);
    }
  }
  return found.toSorted();
}

/** The tests in those of the files that are JUnit reports. Empty if one is damaged or there is too much to read. */
export async function readReports(tree: string, paths: readonly string[]): Promise<TestCase[]> {
  if (paths.length === 0 || paths.length > MOST_REPORTS) return [];
  const { XMLParser } = await import('fast-xml-parser');
  const parser = new XMLParser({
    ignoreAttributes: false,
    htmlEntities: true,
    stopNodes: ['system-out', 'system-err', 'failure', 'error', 'properties'].map((tag) => `*.${tag}`),
  });
  const tests: TestCase[] = [];
  const known = new Set<string>();
  const keyOf = ({ id, status }: TestCase): string => `${status} ${id}`;
  let room = MOST_BYTES;
  try {
    for (const path of paths) {
      const text = await readIfReport(join(tree, path), room);
      room -= text.length;
      // Some tools write a merged report beside the single ones.
      const added = casesIn(text && parser.parse(text, true)).filter((test) => !known.has(keyOf(test)));
      for (const test of added) {
        known.add(keyOf(test));
        tests.push(test);
      }
    }
  } catch {
    // A part of the tests would pass for all of them, so the console's text is used instead.
    return [];
  }
  return tests;
}

/** Prefers the reports to the console's text, but keeps what only that shows: a second runner, or a diagnostic. */
export function withReports(reading: Reading, tests: readonly TestCase[], passed: boolean): Reading {
  if (tests.length === 0) return reading;
  const tally = { passed: 0, failed: 0, skipped: 0 };
  for (const { status } of tests) tally[status]++;
  const failed = passed ? [] : tests.filter(({ status }) => status === 'failed');
  const others = reading.failures.filter((id) => !failed.some(({ name }) => id.endsWith(name)));
  return {
    ...reading,
    tally: totalOf(reading.tally) > tests.length ? reading.tally : tally,
    failures: [...failed.map(({ id }) => id), ...others],
  };
}

/** Empty for any other XML. A report has no DOCTYPE, so no entity of a file's own is ever expanded. */
async function readIfReport(path: string, mostBytes: number): Promise<string> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const { buffer } = await file.read(Buffer.alloc(1024), 0, 1024, 0);
    if (!/^\s*(<\?[^>]*>\s*|<!--[^>]*-->\s*)*<testsuites?[\s>]/.test(buffer.toString())) return '';
    if ((await file.stat()).size > mostBytes) throw new Error('The reports are too large');
    return await file.readFile('utf8');
  } finally {
    await file.close();
  }
}

function casesIn(node: unknown): TestCase[] {
  if (Array.isArray(node)) return node.flatMap(casesIn);
  if (!isObject(node)) return [];
  const own = [node.testcase].flat().filter(isObject).map(describeCase);
  return [...own, ...casesIn(node.testsuites), ...casesIn(node.testsuite)];
}

function describeCase(node: Record<string, unknown>): TestCase {
  const [owner = '', name = ''] = [node['@_classname'], node['@_name']].map((value) =>
    typeof value === 'string' ? oneLine(value, 300) : '',
  );
  return {
    id: owner && owner !== name ? `${owner} > ${name}` : name,
    name,
    status: 'skipped' in node ? 'skipped' : 'failure' in node || 'error' in node ? 'failed' : 'passed',
  };
}
