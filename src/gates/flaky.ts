import { writeFileSync } from 'node:fs';
import type { Gate } from '../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { toJson } from '../system/files.ts';
import { plural } from '../system/text.ts';
import type { GateRun } from './gate-run.ts';
import type { Comparison } from './judge.ts';
import { readKnown } from './known-runs.ts';

const MOST_BASE_RUNS = 10;
/** A bug on one call in three survives this many runs less than one time in ten. */
const RUNS_AFTER_REPAIR = 6;

/** The run that stands for a gate. `unsteady` explains a failure that does not happen every time. */
export interface SteadyRun {
  run: GateRun;
  flaky: boolean;
  unsteady?: string;
}

type Sample = Pick<GateRun, 'passed' | 'failures' | 'durationMs'>;

/** What reruns have shown of one gate on one base. */
interface History {
  samples: Sample[];
  /** The tasks whose work has failed it only sometimes. One pass does not show that they are repaired. */
  suspects: string[];
}

/**
 * A failed test gate is tried again. It is excused as flaky after two passes in a row, the second from a clean
 * checkout, and only if the same tests flake on the base.
 */
export async function runSteadily(comparison: Comparison, gate: Gate, earlier: readonly Gate[]): Promise<SteadyRun> {
  const { runner, subject, base } = comparison;
  const { taskId } = runner.workspace;
  const runs: GateRun[] = [];
  const runAgain = async (): Promise<GateRun> => {
    const run = await runner.run(subject, gate, earlier);
    runs.push(run);
    return run;
  };
  let run = await runAgain();
  if (run.timedOut || (gate.kind !== 'test' && run.tally === null)) return { run, flaky: false };

  const path = await runner.cachePath(base, gate, earlier, 'reruns');
  const history = readKnown<History>(path) ?? { samples: [], suspects: [] };
  const passesNeeded = history.suspects.includes(taskId) ? RUNS_AFTER_REPAIR : 1;
  while (run.passed && runs.length < passesNeeded) run = await runAgain();
  if (run.passed) return { run, flaky: false };

  let last = await runAgain();
  if (last.passed) {
    await runner.load(subject);
    last = await runAgain();
  }
  const failed = runs.filter(({ passed }) => !passed);
  if (failed.length === runs.length) return { run, flaky: false };
  if (base.commit === subject.commit) return { run: last, flaky: last.passed };

  await sampleBase(comparison, gate, earlier, history.samples, run);
  const flakesOnBase = flakesIn(history.samples, run);
  const suspects = flakesOnBase ? history.suspects : [...new Set([...history.suspects, taskId])];
  writeFileSync(path, toJson({ schema_version: SCHEMA_VERSION, samples: history.samples, suspects }));
  if (flakesOnBase && last.passed) return { run: last, flaky: true };
  const onBase = flakesOnBase
    ? 'It does so on the base too'
    : `It did not flake so in ${plural(history.samples.length, 'run')} on the base`;
  return {
    run,
    flaky: false,
    unsteady: `This gate fails only sometimes: ${failed.length} of ${runs.length} runs on this commit failed. ${onBase}. One pass does not show that it is fixed.`,
  };
}

/** Whether the task's work has failed this gate only sometimes, so that one pass shows nothing. */
export async function isSuspect({ runner, base }: Comparison, gate: Gate, earlier: readonly Gate[]): Promise<boolean> {
  const history = readKnown<History>(await runner.cachePath(base, gate, earlier, 'reruns'));
  return history?.suspects.includes(runner.workspace.taskId) ?? false;
}

/** Runs the base until it flakes as `failed` did, within a bound on the runs and one gate's timeout for them all. */
async function sampleBase(
  { runner, base }: Comparison,
  gate: Gate,
  earlier: readonly Gate[],
  samples: Sample[],
  failed: Sample,
): Promise<void> {
  const hasTime = (): boolean => samples.reduce((sum, each) => sum + each.durationMs, 0) < gate.timeout_seconds * 1000;
  while (!flakesIn(samples, failed) && samples.length < MOST_BASE_RUNS && hasTime()) {
    const { passed, failures, durationMs } = await (samples.length === 0
      ? runner.baseline(base, gate, earlier)
      : runner.run(base, gate, earlier));
    samples.push({ passed, failures, durationMs });
  }
}

/** Whether each test that failed both fails and passes among the samples. With no names, the gate stands for its tests. */
function flakesIn(samples: readonly Sample[], { failures }: Sample): boolean {
  const varies = (fails: (sample: Sample) => boolean): boolean => samples.some(fails) && !samples.every(fails);
  return failures.length > 0
    ? failures.every((id) => varies((sample) => sample.failures.includes(id)))
    : varies((sample) => !sample.passed && sample.failures.length === 0);
}
