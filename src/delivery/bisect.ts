import type { CommandContext } from '../gates/standalone.ts';
import { listChanges } from '../git/diff.ts';
import type { LandResult } from '../protocol/landing.ts';
import type { Home } from '../store/home.ts';
import { someOf } from '../system/text.ts';
import { type Candidate, changeOf } from './candidate.ts';
import { describeWayOn } from './needs.ts';
import type { Stack, Stacker } from './stack.ts';
import { type Recall, type Trial, tryStack } from './trial.ts';

/** Finds the tasks that are green together. A green batch costs one run of the gates; each culprit, a binary search. */
export async function bisect(
  context: CommandContext,
  stacker: Stacker,
  candidates: Candidate[],
  recall: Recall,
): Promise<{ stack: Stack; trial: Trial; leftOut: LandResult[] }> {
  const trials = new Map<string, Trial>();
  const tryOut = async (list: Candidate[]): Promise<Trial> => {
    const stack = await stacker.stack(list);
    const key = stack.applied.map(({ folder }) => folder).join(' ');
    const trial =
      trials.get(key) ?? (key ? await tryStack(context, stacker.tip, stack, recall) : { commit: stack.commit });
    trials.set(key, trial);
    return trial;
  };

  const leftOut: LandResult[] = [];
  for (let left = candidates; ;) {
    const [stack, trial] = [await stacker.stack(left), await tryOut(left)];
    if (!trial.broken) {
      return { stack, trial, leftOut: [...leftOut, ...(await describeUnstacked(context.home, stack, candidates))] };
    }
    const usable = left.filter((candidate) => stack.applied.includes(candidate) || stack.present.includes(candidate));
    const length = await leastWhere(1, usable.length, async (count) =>
      Boolean((await tryOut(usable.slice(0, count))).broken),
    );
    const [culprit, earlier] = [usable[length - 1], usable.slice(0, length - 1)];
    if (!culprit) throw new Error('A red stack has at least one task');

    // Find the fewest earlier tasks with which the culprit fails. The last of them is the one that it clashes with.
    const dependencies = allDependencies(culprit, earlier);
    const withFirst = (count: number): Candidate[] => [
      ...earlier.filter((other, index) => index < count || dependencies.has(other.folder)),
      culprit,
    ];
    const count = await leastWhere(0, earlier.length, async (first) =>
      Boolean((await tryOut(withFirst(first))).broken),
    );
    // A resolution is always tried with the tasks that it was fitted to, so the search cannot single those out.
    const fittedTo = earlier.findLast(({ id }) => culprit.resolution?.with.some(({ task_id }) => task_id === id));
    const partner = earlier[count - 1] ?? fittedTo;
    const { how, log } = (await tryOut(withFirst(count))).broken ?? trial.broken;
    const detail = `${partner ? `Together with ${partner.id}` : "On the branch's tip"}, ${how}`;
    leftOut.push({ task_id: culprit.id, result: 'breaks', detail, with: partner ? [partner.id] : [], log });
    left = left.filter((candidate) => candidate !== culprit);
  }
}

/** The least number from `low` to `high` for which `holds`, given that it does for `high`. */
async function leastWhere(low: number, high: number, holds: (number: number) => Promise<boolean>): Promise<number> {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (await holds(middle)) high = middle;
    else low = middle + 1;
  }
  return high;
}

/** The folders of everything that a task is built on; `earlier` is in landing order. */
function allDependencies(candidate: Candidate, earlier: Candidate[]): Set<string> {
  const needs = new Set(candidate.needs);
  for (const other of earlier.toReversed()) {
    if (needs.has(other.folder)) for (const need of other.needs) needs.add(need);
  }
  return needs;
}

async function describeUnstacked(
  home: Home,
  { conflicts, missingDependency, applied, present }: Stack,
  all: Candidate[],
): Promise<LandResult[]> {
  const leftOut: LandResult[] = [];
  for (const { candidate, files } of conflicts) {
    const others: string[] = [];
    for (const other of applied) {
      const { from, to } = changeOf(other);
      if ((await listChanges(other.repo, from, to)).some(({ path }) => files.includes(path))) others.push(other.id);
    }
    leftOut.push({
      task_id: candidate.id,
      result: 'conflict',
      detail: `It conflicts with ${someOf(others, 3) || "the branch's tip"} in ${someOf(files, 3)}`,
      with: others,
      files,
    });
  }
  const included = new Set([...applied, ...present].map(({ folder }) => folder));
  for (const { id, needs } of missingDependency) {
    const missing = needs
      .filter((need) => !included.has(need))
      .map((need) => all.find(({ folder }) => folder === need)?.id ?? need);
    // One that was tried has a result of its own, which says what to do.
    const absent = missing.find((need) => !all.some((other) => other.id === need));
    const wayOn = absent ? `. ${describeWayOn(home, id, absent)}` : '';
    leftOut.push({
      task_id: id,
      result: 'needs',
      detail: `It is built on ${someOf(missing, 3)}, and can land only with or after that${wayOn}`,
      with: missing,
    });
  }
  return leftOut;
}
