import { type Count, describeLoss, hasLoss, lossBetween } from '../gates/counts.ts';
import type { GateRunner, Subject } from '../gates/gate-runner.ts';
import { type Comparison, failsAlike, isNewFailure } from '../gates/judge.ts';
import { freeName, gateKey } from '../gates/names.ts';
import { projectsIn } from '../gates/selection/narrow.ts';
import { withGateRunner, type CommandContext } from '../gates/standalone.ts';
import { type Gated, recallGated } from '../gates/verdicts.ts';
import { verifyGates } from '../gates/verify.ts';
import { commitTree } from '../git/repo.ts';
import type { Gate, GateResult, Verification } from '../protocol/evidence.ts';
import { checkSettings } from '../protocol/settings.ts';
import { groupBy } from '../system/collections.ts';
import { digest, plural, someOf } from '../system/text.ts';
import type { Candidate } from './candidate.ts';
import type { Stack } from './stack.ts';

export interface Trial {
  /** The stack's commit, with one more if its lockfiles had to be brought up to date. */
  commit: string;
  /** A failure that the tip does not have, or a loss of tests that no task passed with. `how` is a clause. */
  broken?: { how: string; log: string };
  /** A failure that the tip has too, and that the tasks do not allow. */
  redOnTip?: GateResult;
}

/** Which known results stand in for a run. A user who names a task may have mended what made it fail. */
export type Recall = 'any' | 'green';

/** Runs the gates of all the stack's tasks on its commit. A gate that several share runs once. */
export async function tryStack(context: CommandContext, tip: string, stack: Stack, recall: Recall): Promise<Trial> {
  const trial: Trial = { commit: stack.commit };
  // A resolution that needed no edit has passed with the very files that are remembered to fail.
  const resolvedAt = Math.max(0, ...stack.applied.map(({ resolution }) => resolution?.passedAt ?? 0));
  for (const [index, { candidates, gates }] of byContext(stack.applied).entries()) {
    const before = trial.commit;
    const [{ repo, settings, id, branch }] = candidates;
    checkSettings(settings, context.config);
    const job = { repo, settings, taskId: id, base: { branch, commit: tip }, trusted: tip };
    const isExcused = candidates.every((candidate) => candidate.settings.allow.includes('preexisting_failures'));
    const redOnTip = (results: GateResult[]): GateResult | undefined =>
      results.find((result) => isUnjudged(result) || (!result.passed && !isExcused));
    // What fails on the tip too is often the machine's doing, and may have been mended since.
    const mayRecall = ({ results }: Verification, at: number): boolean =>
      results.some(isTasksFailure) ? recall === 'any' && at > resolvedAt : !redOnTip(results);
    const results = await withGateRunner(context, job, async (runner) => {
      runner.workspace.include(projectsIn(gates));
      const announce = (): void => context.say(`Running the gates on ${plural(stack.applied.length, 'task')} together`);
      const comparison: Comparison = {
        runner,
        subject: { commit: before, label: 'gate' },
        base: { commit: tip, label: 'tip' },
      };
      const { commit, verification, counts } = await recallOrRun(comparison, gates, mayRecall, announce);
      trial.commit = commit;
      const failed =
        verification.results.find(isTasksFailure) ??
        (await findUnmended(runner, verification.results, gates, candidates));
      trial.broken = failed ? describeFailure(failed) : await findNewLoss(runner, counts, stack.applied);
      return verification.results;
    });
    if (trial.broken) break;
    // What lands must be the commit that every gate ran on.
    if (index > 0 && trial.commit !== before) return tryStack(context, tip, { ...stack, commit: trial.commit }, recall);
    trial.redOnTip ??= redOnTip(results);
  }
  return trial;
}

/** Also returns the commit that was judged, which is a new one if the lockfiles were out of date. */
async function recallOrRun(
  comparison: Comparison,
  gates: Gate[],
  mayRecall: (verification: Verification, at: number) => boolean,
  onRun: () => void,
): Promise<Gated & { commit: string }> {
  const { runner, subject: given } = comparison;
  const known = async (subject: Subject): Promise<Gated | undefined> => {
    const gated = await recallGated({ ...comparison, subject }, gates);
    return gated && mayRecall(gated.verification, gated.at) ? gated : undefined;
  };
  const asGiven = await known(given);
  if (asGiven) return { ...asGiven, commit: given.commit };
  onRun();
  const { subject, loaded } = await runner.loadWithLockfiles(given.commit, (tree) =>
    commitTree(runner.workspace.repo, tree, [given.commit], 'Update the lockfiles'),
  );
  const gated = (await known(subject)) ?? (await verifyGates({ ...comparison, subject }, loaded, gates));
  return { ...gated, commit: subject.commit };
}

/** The tip fails the gate too, and neither run names a test. Output that differs does not show that a task is at fault. */
function isUnjudged(result: GateResult): boolean {
  const { baseline } = result;
  return failsAlike(result) || (baseline?.passed === false && baseline.new.length + baseline.preexisting.length === 0);
}

function isTasksFailure(result: GateResult): boolean {
  return isNewFailure(result) && !isUnjudged(result);
}

/** A gate that tests a task's own feature fails on any tip without it. That the task made it pass shows that it can. */
async function findUnmended(
  runner: GateRunner,
  results: GateResult[],
  gates: Gate[],
  candidates: Candidate[],
): Promise<GateResult | undefined> {
  for (const result of results.filter(isUnjudged)) {
    const index = gates.findIndex(({ name }) => name === result.name);
    const gate = gates[index];
    if (!gate) continue;
    const passes = async (commit: string): Promise<boolean> =>
      (await runner.baseline({ commit, label: 'base' }, gate, gates.slice(0, index))).passed;
    for (const { gates: own, base, commit } of candidates) {
      const isOwn = own.some((it) => gateKey(it) === gateKey(gate));
      if (isOwn && !(await passes(base.commit)) && (await passes(commit))) return result;
    }
  }
  return undefined;
}

function describeFailure({ name, baseline, log }: GateResult): Trial['broken'] {
  const failures = baseline?.new.length ? `: ${someOf(baseline.new, 3)}` : '';
  return { how: `it fails the ${name} gate${failures}`, log };
}

/** Together, tasks may lose as many tests as each of them passed with losing, and no more. */
async function findNewLoss(runner: GateRunner, counts: Count[], applied: Candidate[]): Promise<Trial['broken']> {
  if (applied.every(({ settings }) => settings.allow.includes('check_changes'))) return undefined;
  for (const count of counts.filter(({ before, now }) => hasLoss(before, now))) {
    const { gate, earlier, before, now, result } = count;
    const left = lossBetween(before, now);
    for (const { gates, mayWeaken, base, commit } of applied) {
      if (!mayWeaken && !gates.some((own) => gateKey(own) === gateKey(gate))) continue;
      const from = await runner.baseline({ commit: base.commit, label: 'base' }, gate, earlier);
      const to = await runner.baseline({ commit, label: 'base' }, gate, earlier);
      const accepted = lossBetween(from.tally, to.tally);
      left.notRun -= accepted.notRun;
      left.skipped -= accepted.skipped;
    }
    if (left.notRun > 0 || left.skipped > 0) return { how: `the ${describeLoss(count, 'the tip')}`, log: result.log };
  }
  return undefined;
}

/** Gates can share a checkout when they run in the same folder under the same rules. */
function byContext(candidates: Candidate[]): { candidates: [Candidate, ...Candidate[]]; gates: Gate[] }[] {
  const contexts = groupBy(candidates, ({ repo, settings: { setup, copy, env, services, network, sandbox } }) =>
    digest([repo.folder, setup, copy, env, services, network, sandbox]),
  );
  return [...contexts.values()]
    .map((sharing) => ({ candidates: sharing, gates: distinctGates(sharing) }))
    .filter(({ gates }) => gates.length > 0);
}

/** Each gate once, under a name of its own, with the longest time that any task gave it. */
export function distinctGates(candidates: Candidate[]): Gate[] {
  const distinct: Gate[] = [];
  for (const same of groupBy(
    candidates.flatMap(({ gates }) => gates),
    gateKey,
  ).values()) {
    const [gate] = same;
    const isNameTaken = distinct.some(({ name }) => name === gate.name);
    distinct.push({
      ...gate,
      name: freeName(isNameTaken ? `${gate.name}-${distinct.length + 1}` : gate.name, distinct),
      timeout_seconds: Math.max(...same.map(({ timeout_seconds }) => timeout_seconds)),
    });
  }
  return distinct;
}
