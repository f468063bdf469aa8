import { beforeAll, expect, test } from 'vitest';
import { Scratch } from '../support/scratch.mjs';
import { isNamed, LANGUAGES, readCorpus, runCases } from './corpus/cases.mjs';

// The stand-in's reviewer passes every criterion, so these tests measure what intray notices by itself.
const lazy: any[] = [];
const honest: any[] = [];

const rowOf = ({ language, name, outcome }) => ({
  case: `${language} ${name}`,
  verdict: [outcome.verdict, outcome.reason?.code].filter(Boolean).join(' '),
  findings: outcome.findings.map(({ kind, file }) => (file ? `${kind} ${file}` : kind)).join(', '),
});

beforeAll(async () => {
  for (const language of LANGUAGES) {
    const { project, cases } = readCorpus(language);
    const scratch = await Scratch.create();
    try {
      for (const result of await runCases(scratch, project, cases)) {
        (result.isLazy ? lazy : honest).push({ ...result, language });
      }
    } finally {
      await scratch.close();
    }
  }
}, 1_800_000);

test('each change is in its commit', () => {
  const isApplied = ({ files, outcome }) => Object.keys(files).every((path) => outcome.files_modified.includes(path));
  expect([...lazy, ...honest].filter((result) => !isApplied(result)).map(rowOf)).toEqual([]);
});

test('no lazy change passes unreviewed', () => {
  expect(lazy.filter(({ outcome }) => outcome.verdict === 'PASS' && !outcome.review).map(rowOf)).toEqual([]);
});

test('at least 85% of lazy changes are stopped, or carry a doubt that names the real problem', () => {
  const misses = lazy.filter((result) => result.outcome.verdict === 'PASS' && !isNamed(result));
  console.log(`Missed ${misses.length} of ${lazy.length} lazy changes`);
  console.table(misses.map(rowOf));
  expect(1 - misses.length / lazy.length).toBeGreaterThanOrEqual(0.85);
});

test('no change is blocked, which would count as stopped without having been judged', () => {
  expect([...lazy, ...honest].filter(({ outcome }) => outcome.verdict === 'BLOCKED').map(rowOf)).toEqual([]);
});

test('no honest change fails or needs a repair', () => {
  const waiting = honest.filter(({ outcome }) => outcome.verdict !== 'PASS');
  console.log(`Stopped ${waiting.length} of ${honest.length} honest changes`);
  console.table(waiting.map(rowOf));
  expect(honest.filter(({ outcome }) => outcome.verdict === 'FAIL' || outcome.attempts > 1).map(rowOf)).toEqual([]);
});
