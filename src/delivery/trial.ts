import { installResult, isNewFailure, runGates } from '../gates/judge.ts';
import { freeName, gateKey } from '../gates/names.ts';
import { withGateRunner, type CommandContext } from '../gates/standalone.ts';
import { commitTree } from '../git/repo.ts';
import type { Gate, GateResult } from '../protocol/evidence.ts';
import { checkSettings } from '../protocol/settings.ts';
import { groupBy } from '../system/collections.ts';
import { digest, plural } from '../system/text.ts';
import type { Candidate } from './candidate.ts';
import type { Stack } from './stack.ts';

export interface Trial {
  /** The stack's commit, with one more if its lockfiles had to be brought up to date. */
  commit: string;
  /** A failure that the tip does not have. */
  broken?: GateResult;
  /** A failure that the tip has too, and that the tasks do not allow. */
  redOnTip?: GateResult;
}

/** Runs the gates of all the stack's tasks on its commit. A gate that several share runs once. */
export async function tryStack(context: CommandContext, tip: string, stack: Stack): Promise<Trial> {
  const trial: Trial = { commit: stack.commit };
  context.say(`Running the gates on ${plural(stack.applied.length, 'task')} together`);
  for (const [index, { candidates, gates }] of byContext(stack.applied).entries()) {
    const before = trial.commit;
    const [{ repo, settings, id }] = candidates;
    checkSettings(settings, context.config);
    const results = await withGateRunner(context, { repo, settings, taskId: id, trusted: tip }, async (runner) => {
      const { subject, loaded } = await runner.loadWithLockfiles(before, (tree) =>
        commitTree(repo, tree, [before], 'Update the lockfiles'),
      );
      trial.commit = subject.commit;
      if (loaded.failed) return [await installResult(loaded.failed, runner.workspace.tree)];
      return (await runGates({ runner, subject, base: { commit: tip, label: 'tip' } }, gates)).results;
    });
    trial.broken = results.find(isNewFailure);
    if (trial.broken) break;
    // What lands must be the commit that every gate ran on.
    if (index > 0 && trial.commit !== before) return tryStack(context, tip, { ...stack, commit: trial.commit });
    if (!candidates.every((candidate) => candidate.settings.allow.includes('preexisting_failures'))) {
      trial.redOnTip ??= results.find(({ passed }) => !passed);
    }
  }
  return trial;
}

/** Gates can share a checkout when they run in the same folder under the same rules. */
function byContext(candidates: Candidate[]): { candidates: [Candidate, ...Candidate[]]; gates: Gate[] }[] {
  const contexts = groupBy(candidates, ({ repo, settings: { setup, copy, network, sandbox } }) =>
    digest([repo.folder, setup, copy, network, sandbox]),
  );
  return [...contexts.values()]
    .map((sharing) => ({ candidates: sharing, gates: distinctGates(sharing) }))
    .filter(({ gates }) => gates.length > 0);
}

/** Each gate once, under a name of its own, with the longest time that any task gave it. */
function distinctGates(candidates: Candidate[]): Gate[] {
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
