import type { Gate, GateResult } from '../protocol/evidence.ts';
import { ageMs } from '../system/files.ts';
import { clip, paragraphs } from '../system/text.ts';
import type { FailedCommand } from '../workspace/install/commands.ts';
import { refuseIfLacking } from './control/lacks.ts';
import { looksAlike } from './control/likeness.ts';
import { excerpt, tailOf } from './excerpt.ts';
import { runSteadily, type SteadyRun } from './flaky.ts';
import { type GateRun, pathsFor } from './gate-run.ts';
import type { GateRunner, Subject } from './gate-runner.ts';
import { mayBuild } from './names.ts';
import { earliestPlace, type Early, inKnownOrder, needsBuildFirst, stillHolds, tryOutOfTurn } from './order.ts';
import { withoutTree } from './output-paths.ts';
import { compareFailures, newAlarms } from './reading.ts';

/** A commit to judge, and the base that it is compared with. */
export interface Comparison {
  runner: GateRunner;
  subject: Subject;
  base: Subject;
  /** The name of the gate that the task's work failed last. */
  failedBefore?: string;
}

const MOST_LISTED = 50;
/** For this long a green run of the base is taken to show that the machine still works. */
const TRUSTED_MS = 600_000;

/**
 * Runs the gates in order, and stops at the first failure that the base does not share. The gate that failed before a
 * repair is tried as early as it can be; the results keep the gates' order.
 */
export async function runGates(
  comparison: Comparison,
  given: readonly Gate[],
): Promise<{ gates: readonly Gate[]; results: GateResult[] }> {
  const { runner, subject, base, failedBefore } = comparison;
  const gates = await inKnownOrder(runner, given);
  const earlierThan = (gate: Gate): Gate[] => gates.slice(0, gates.indexOf(gate));
  const urgent = gates.find(({ name }) => name === failedBefore);
  const results: GateResult[] = [];
  let early: Early | undefined;
  for (const [index, gate] of gates.entries()) {
    if (urgent && urgent !== gate && index === earliestPlace(runner, gates, urgent)) {
      const before = earlierThan(urgent);
      early = await tryOutOfTurn(runner, subject, async () =>
        describe(comparison, urgent, before, await runSteadily(comparison, urgent, before)),
      );
      if (early && !early.result.passed) {
        return { gates: [...new Set([...earlierThan(gate), urgent, ...gates])], results: [...results, early.result] };
      }
    }
    if (early && gate === urgent && (await stillHolds(runner, early))) {
      results.push(early.result);
      continue;
    }
    const steady = await runSteadily(comparison, gate, earlierThan(gate));
    if (!steady.run.passed && (await needsBuildFirst(runner, base, gate, gates))) {
      await runner.load(subject);
      return runGates(comparison, gates);
    }
    const result = await describe(comparison, gate, earlierThan(gate), steady);
    results.push(result);
    // After a broken build, the later gates would fail for want of its output, and be blamed on the work.
    if (isNewFailure(result) || (failsAlike(result) && mayBuild(gate))) break;
  }
  return { gates, results };
}

export function isNewFailure(result: GateResult): boolean {
  return !result.passed && !result.baseline?.only_preexisting && !failsAlike(result);
}

/** The base fails in the same way, but there are no names to show that nothing else broke. So nothing may excuse it. */
export function failsAlike({ baseline }: GateResult): boolean {
  return baseline?.same_output === true;
}

/** A commit whose own manifests or install scripts fail is judged as if that were its first gate. */
export async function installResult(
  { command, exitCode, timedOut, durationMs, log }: FailedCommand,
  tree: string,
): Promise<GateResult> {
  const output = await excerpt(log, withoutTree(tree));
  return {
    name: 'install',
    command,
    passed: false,
    exit_code: exitCode,
    timed_out: timedOut,
    duration_ms: durationMs,
    output,
    log,
    tests: null,
    flaky: false,
    baseline: null,
  };
}

async function describe(
  comparison: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  { run, flaky, unsteady }: SteadyRun,
): Promise<GateResult> {
  const { runner, base, subject } = comparison;
  const rewrite = await pathsFor(runner.workspace, subject.commit, gate);
  const { passed, log } = run;
  const facts = {
    name: gate.name,
    command: gate.command,
    ...(gate.cwd && { cwd: gate.cwd }),
    ...(gate.env && { env: gate.env }),
    passed,
    exit_code: run.exitCode,
    timed_out: run.timedOut,
    duration_ms: run.durationMs,
    log,
    tests: run.tally,
    flaky,
  };
  if (passed) {
    // The next task of a chain has this commit as its base.
    if (run.tally) await runner.remember(subject, gate, earlier, run);
    return { ...facts, output: tailOf(log, rewrite, 600), baseline: null };
  }
  const onBase = base.commit === subject.commit ? run : await runOnBase(comparison, gate, earlier, run);
  await refuseIfLacking(runner, base, gate, run, onBase);
  const sorted = compareFailures(run.failures, onBase.failures);
  if (sorted.new.length === 0 && run.failures.length > 0) sorted.new = newAlarms(run, onBase);
  const hasNoMore = sorted.new.length === 0 && (run.tally?.failed ?? 0) <= (onBase.tally?.failed ?? 0);
  const only_preexisting = hasNoMore && !run.timedOut && run.failures.length > 0;
  const same_output =
    !only_preexisting &&
    !onBase.passed &&
    (looksAlike(run, onBase)
      ? hasNoMore || (await namesVary(comparison, gate, earlier, onBase))
      : await differsAsBaseDoes(comparison, gate, earlier, run, onBase));
  const listed = (ids: string[]): string[] => ids.slice(0, MOST_LISTED).map((id) => clip(id, 300));
  return {
    ...facts,
    output: paragraphs(
      unsteady,
      await excerpt(log, rewrite, run.failures.length === sorted.preexisting.length ? [] : sorted.preexisting),
    ),
    baseline: {
      passed: onBase.passed,
      only_preexisting,
      ...(same_output && { same_output }),
      ...(!onBase.passed && { cause: onBase.cause }),
      new: same_output ? [] : listed(sorted.new),
      preexisting: listed(sorted.preexisting),
      fixed: same_output ? [] : listed(sorted.fixed),
    },
  };
}

/**
 * The gate's run on the base. A service may have stopped or started since a recalled run, so the base is run again
 * before the work is blamed for a failure that has no names, or that looks like the machine's, or on an old run's word.
 */
async function runOnBase(
  { runner, base }: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  run: GateRun,
): Promise<GateRun> {
  const known = await runner.baseline(base, gate, earlier);
  const isSuspect = known.passed
    ? run.failures.length === 0 || Object.values(run.obstacles).some(Boolean) || ageMs(known.log) > TRUSTED_MS
    : known.failures.length === 0 && !looksAlike(run, known);
  return isSuspect && !runner.hasMade(known) ? runner.runAndRemember(base, gate, earlier) : known;
}

/** Whether output with no names differs from the base's by no more lines than two runs on the base do. */
async function differsAsBaseDoes(
  { runner, base }: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  run: GateRun,
  known: GateRun,
): Promise<boolean> {
  if (run.failures.length > 0 || run.timedOut || run.exitCode !== known.exitCode) return false;
  const seen = new Set(known.lineKeys);
  const unseenIn = ({ lineKeys }: GateRun): number => lineKeys.filter((key) => !seen.has(key)).length;
  const noise = unseenIn(await runner.run(base, gate, earlier));
  return noise > 0 && unseenIn(run) <= noise;
}

/** Whether the base's failures have other names in each run, as when a name holds a port or a temporary folder. */
async function namesVary(
  { runner, base }: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  known: GateRun,
): Promise<boolean> {
  if (known.timedOut) return false;
  return compareFailures((await runner.run(base, gate, earlier)).failures, known.failures).new.length > 0;
}
