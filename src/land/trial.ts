import { borrowBench, type Tools } from '../gates/borrow.ts';
import { installResult, isNewFailure, runGates } from '../gates/judge.ts';
import type { Gate, GateResult } from '../protocol/evidence.ts';
import { checkSettings } from '../protocol/settings.ts';
import { digest, plural } from '../system/text.ts';
import { commitTree } from '../workspace/repo.ts';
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
export async function tryStack(tools: Tools, tip: string, stack: Stack): Promise<Trial> {
  const trial: Trial = { commit: stack.commit };
  tools.say(`Running the gates on ${plural(stack.applied.length, 'task')} together`);
  for (const { candidates, gates } of byContext(stack.applied)) {
    const [{ repo, settings, id }] = candidates;
    checkSettings(settings, tools.config);
    const results = await borrowBench(tools, { repo, settings, taskId: id, trusted: tip }, async (bench) => {
      let loaded = await bench.load({ commit: trial.commit, label: 'gate' });
      if (loaded.updatedTree) {
        trial.commit = await commitTree(repo, loaded.updatedTree, [trial.commit], 'Update the lockfiles');
        loaded = await bench.load({ commit: trial.commit, label: 'gate' });
      }
      if (loaded.failed) return [await installResult(loaded.failed, bench.workspace.tree)];
      return (
        await runGates(
          { bench, subject: { commit: trial.commit, label: 'gate' }, base: { commit: tip, label: 'tip' } },
          gates,
        )
      ).results;
    });
    trial.broken = results.find(isNewFailure);
    if (trial.broken) break;
    if (!candidates.every((candidate) => candidate.settings.allow.includes('preexisting_failures')))
      trial.redOnTip ??= results.find(({ passed }) => !passed);
  }
  return trial;
}

/** Gates can share a checkout when they run in the same folder under the same rules. */
function byContext(candidates: Candidate[]): { candidates: [Candidate, ...Candidate[]]; gates: Gate[] }[] {
  const contexts = new Map<string, ReturnType<typeof byContext>[number]>();
  for (const candidate of candidates) {
    const { setup, copy, network, sandbox } = candidate.settings;
    const key = digest([candidate.repo.folder, setup, copy, network, sandbox]);
    const context = contexts.get(key) ?? { candidates: [candidate], gates: [] };
    if (contexts.has(key)) context.candidates.push(candidate);
    contexts.set(key, context);
    for (const gate of candidate.gates.filter(
      ({ command }) => !context.gates.some((known) => known.command === command),
    )) {
      context.gates.push(
        context.gates.some(({ name }) => name === gate.name)
          ? { ...gate, name: `${gate.name}-${context.gates.length + 1}` }
          : gate,
      );
    }
  }
  return [...contexts.values()].filter(({ gates }) => gates.length > 0);
}
