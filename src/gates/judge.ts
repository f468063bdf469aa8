import type { Gate, GateResult } from '../protocol/evidence.ts';
import { cureForHidden } from '../sandbox/hidden-paths.ts';
import { Fault } from '../system/errors.ts';
import { clip, oneLine, paragraphs, someOf } from '../system/text.ts';
import type { FailedCommand } from '../workspace/install/commands.ts';
import { excerpt, tailOf } from './excerpt.ts';
import { runSteadily, type SteadyRun } from './flaky.ts';
import type { GateRunner, GateRun, Subject } from './gate-runner.ts';
import { withoutTree } from './output-paths.ts';
import { compareFailures } from './reading.ts';

/** A commit to judge, and the base that it is compared with. */
export interface Comparison {
  runner: GateRunner;
  subject: Subject;
  base: Subject;
}

const MOST_LISTED = 50;

/** Runs the gates in order, and stops at the first failure that the base does not share. */
export async function runGates(
  comparison: Comparison,
  given: readonly Gate[],
): Promise<{ gates: readonly Gate[]; results: GateResult[] }> {
  const results: GateResult[] = [];
  for (const [index, gate] of given.entries()) {
    const earlier = given.slice(0, index);
    const steady = await runSteadily(comparison, gate, earlier);
    if (!steady.run.passed && (await needsBuildFirst(comparison.runner, comparison.base, gate, given))) {
      await comparison.runner.load(comparison.subject);
      const build = given.find(({ kind }) => kind === 'build');
      return runGates(
        comparison,
        given.toSorted((a, b) => Number(b === build) - Number(a === build)),
      );
    }
    const result = await describe(comparison, gate, earlier, steady);
    results.push(result);
    if (isNewFailure(result)) break;
  }
  return { gates: given, results };
}

export function isNewFailure({ passed, baseline }: GateResult): boolean {
  return !passed && !baseline?.only_preexisting;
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

/** In many monorepos a package's types exist only once its siblings are built. */
export async function needsBuildFirst(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  gates: readonly Gate[],
): Promise<boolean> {
  const build = gates.find(({ kind }) => kind === 'build');
  if (gate.kind !== 'typecheck' || gate !== gates[0] || !build || runner.workspace.settings.gates) return false;
  return !(await runner.baseline(base, gate, [])).passed && (await runner.baseline(base, gate, [build])).passed;
}

async function describe(
  { runner, base, subject }: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  { run, flaky, unsteady }: SteadyRun,
): Promise<GateResult> {
  const rewrite = await runner.pathsFor(subject, gate);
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
  const before =
    base.commit === subject.commit || run.timedOut ? undefined : await runner.baseline(base, gate, earlier);
  const reference = base.commit === subject.commit ? run : before;
  if (reference) refuseIfUnrunnable(gate, run, reference);
  const sorted = compareFailures(run.failures, reference?.failures ?? []);
  const isComparable =
    !run.timedOut && run.failures.length > 0 && (run.tally?.failed ?? 0) <= (reference?.tally?.failed ?? 0);
  const listed = (ids: string[]): string[] => ids.slice(0, MOST_LISTED).map((id) => clip(id, 300));
  const only_preexisting = isComparable && sorted.new.length === 0;
  return {
    ...facts,
    output: paragraphs(unsteady, await excerpt(log, rewrite, only_preexisting ? [] : sorted.preexisting)),
    baseline: reference
      ? {
          passed: reference.passed,
          only_preexisting,
          new: listed(sorted.new),
          preexisting: listed(sorted.preexisting),
          fixed: listed(sorted.fixed),
        }
      : null,
  };
}

/** A gate that meets the same obstacle on the base is the machine's problem, and no repair can help. */
export function refuseIfUnrunnable(gate: Gate, run: GateRun, base: GateRun): void {
  const { obstacle } = run;
  const hasNewFailure = compareFailures(run.failures, base.failures).new.length > 0;
  const hidden = run.hidden.filter((path) => base.hidden.includes(path));
  // Named tests that fail beside others that pass are compared one by one, and the path is only noted.
  if (hidden.length > 0 && !hasNewFailure && !run.tally?.passed) {
    throw new Fault(
      'gate_needs_path',
      `The ${gate.name} gate fails, on the base too, on ${someOf(hidden)} (${run.log})`,
      cureForHidden(hidden),
    );
  }
  if (!obstacle || obstacle.kind !== base.obstacle?.kind) return;
  // "./made-by-the-task: not found" is the work's to cure, and so is a test that expects some program to be missing.
  if (obstacle.kind === 'tool' && (run.tally !== null || /\/[^\s:]*: (command )?not found$/.test(obstacle.line))) {
    return;
  }
  if (obstacle.kind === 'network' && hasNewFailure) return;
  const cure =
    obstacle.kind === 'tool'
      ? "Install the missing program, put it on the agent's PATH, or name other gates."
      : 'If the gate needs the network, set "network": true, or list its hosts there.';
  throw new Fault(
    `gate_needs_${obstacle.kind}`,
    `The ${gate.name} gate cannot run, on the base either: ${oneLine(obstacle.line)} (${run.log})`,
    cure,
  );
}
