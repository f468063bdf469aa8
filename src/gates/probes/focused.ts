import { posix } from 'node:path';
import { tryGit } from '../../git/git.ts';
import { readTexts, treeOf } from '../../git/repo.ts';
import { overlay } from '../../git/snapshot.ts';
import { statOf } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { type Judged, ranOf } from '../counts.ts';
import type { GateRun } from '../gate-run.ts';
import type { Subject } from '../gate-runner.ts';
import { isConfigPath } from '../integrity/config.ts';
import { isFixture, isTestPath } from '../integrity/languages.ts';
import { chooseNeeded, chooseScripts, type TestFiles } from './needed-tests.ts';
import { isCode } from './parts.ts';
import { type GreenChange, probe, type Probed, type Variant } from './probe.ts';

const MOST_READ = 10_000;
const LONGEST_LINE = 1000;
/** Settings under which a green run depends on which other files there are. */
const NEEDS_EVERY_FILE =
  /fail[_-]under|coverageThreshold|thresholds|check-?coverage|--100\b|--test-coverage-(lines|branches|functions)|shard|--splits|isolate['"]?: *false/i;

/**
 * Probes a variant without the test files that the change did not touch, and without linters. Undefined if that would save
 * nothing, or if the run cannot stand for the whole gates'. `wanted` is 'red' when a green run would be of no use.
 */
export async function probeFocused(
  change: GreenChange,
  label: Subject['label'],
  variant: Variant,
  gates: readonly Judged[],
  wanted: 'red' | 'any',
): Promise<Probed | undefined> {
  const { runner, base, subject } = change;
  const { repo } = runner.workspace;
  const counted = gates.filter(({ result }) => result.tests !== null);
  if (counted.length === 0 || (wanted === 'any' && counted.length < gates.length)) return undefined;
  const files = await readTestFiles(change);
  if (!files) return undefined;
  const { spared, isSelfContained } = chooseNeeded(files);
  const isGreenEnough = isSelfContained && ![...files.others].some(needsEveryFile);
  const commands = counted.map(({ gate }) => gate.command);
  const scripts = chooseScripts(files, commands);
  if (spared.length + scripts.length === 0 || (wanted === 'any' && !isGreenEnough)) return undefined;
  // A variant that is the base has been run already.
  const whole = await overlay(repo, subject.commit, subject.commit, base.commit, variant.putBack, variant.texts);
  if (whole === (await treeOf(repo, base.commit))) return undefined;

  const texts = new Map([...(variant.texts ?? []), ...scripts, ...spared.map((path) => [path, null] as const)]);
  const probed = await probe(change, label, { ...variant, texts }, counted);
  const runs = [...probed.runs.values()];
  for (const run of runs) if (!run.passed && !(await isFailureOfTests(run, files, spared))) return undefined;
  return probed.red || (wanted === 'any' && runs.every(({ tally }) => ranOf(tally) > 0)) ? probed : undefined;
}

function needsEveryFile([path, text]: [string, string]): boolean {
  return (path === '' || isConfigPath(path)) && NEEDS_EVERY_FILE.test(text);
}

/** Whether tests failed, or a changed file could not load, and nothing suggests that a missing file is the cause. */
async function isFailureOfTests(run: GateRun, files: TestFiles, spared: readonly string[]): Promise<boolean> {
  const { failures, tally, timedOut, log } = run;
  if (timedOut || failures.length === 0 || failures.some((id) => /\bcoverage for\b/i.test(id))) return false;
  const changed = namesOf([...files.changed.keys(), ...files.inline]);
  if (!tally?.failed && !failures.some((id) => hasName(id, changed))) return false;
  const gone = new Set(spared);
  const missing = namesOf(spared).difference(namesOf(files.sources.paths.filter((path) => !gone.has(path))));
  if (!statOf(log)) return false;
  let isMissed = false;
  await readLines(log, LONGEST_LINE, (line) => (isMissed ||= hasName(line, missing)));
  return !isMissed;
}

function namesOf(paths: readonly string[]): Set<string> {
  return new Set(paths.map((path) => posix.basename(path)));
}

function hasName(line: string, names: ReadonlySet<string>): boolean {
  return (line.match(/[\w.-]*\w/g) ?? []).some((word) => names.has(word));
}

/** Undefined if there is too much to read, or the commit cannot be searched. */
async function readTestFiles({ runner, base, subject, parts, judged }: GreenChange): Promise<TestFiles | undefined> {
  const { repo } = runner.workspace;
  const [before, { files, sources }] = [
    await surveyProject(repo, base.commit),
    await surveyProject(repo, subject.commit),
  ];
  const edited = parts.tests.filter(({ inline }) => !inline).map(({ path }) => path);
  const inline = parts.tests.filter((test) => test.inline).map(({ path }) => path);
  const touched = new Set([...edited, ...inline]);
  const tests = new Set(
    sources.paths.filter((path) => isTestPath(path) && isCode(path) && !isFixture(path) && !touched.has(path)),
  );

  // Any code may import a changed test, and a search is cheaper than reading it all.
  const input = [...touched].map((path) => posix.parse(path).name).join('\n');
  const found = await tryGit(repo.store, ['grep', '--no-color', '-lzIF', '-f', '-', subject.commit], { input });
  if (found.exitCode !== 0 && found.exitCode !== 1) return undefined;
  const naming = found.stdout
    .toString()
    .split('\0')
    .map((line) => line.slice(subject.commit.length + 1));
  const others = [...naming.filter(isCode), ...sources.paths.filter(isConfigPath)].filter(
    (path) => !tests.has(path) && !edited.includes(path) && !isFixture(path),
  );
  if (tests.size + others.length + edited.length > MOST_READ) return undefined;

  // Data is not read: that it changed is all that matters.
  const versions = (path: string): string[] =>
    [before.files.get(path), files.get(path)].flatMap((id) => (id && isCode(path) ? id : []));
  const text = await readTexts(repo, [
    ...[...tests, ...others].map((path) => files.get(path)),
    ...edited.flatMap(versions),
  ]);
  const read = (path: string): [string, string] => [path, text(files.get(path))];
  return {
    sources,
    inline,
    changed: new Map(edited.map((path) => [path, versions(path).map(text)])),
    unchanged: new Map([...tests].map(read)),
    others: new Map([...others.map(read), ['', judged.map(({ gate }) => gate.command).join('\n')]]),
  };
}
