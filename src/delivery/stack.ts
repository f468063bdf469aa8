import { git } from '../git/git.ts';
import { resolveAll } from '../git/history/history.ts';
import { replay } from '../git/history/replay.ts';
import { applyChange } from '../git/merge.ts';
import { commitTree, type Repo, treeOf } from '../git/repo.ts';
import { rememberRecent } from '../system/recent.ts';
import { type Candidate, changeOf } from './candidate.ts';

export interface Stack {
  commit: string;
  applied: Candidate[];
  /** Those whose change the tip already has. */
  present: Candidate[];
  conflicts: { candidate: Candidate; files: string[] }[];
  /** Those that need a task which is not in the stack. */
  missingDependency: Candidate[];
}

type Step = { commit: string } | { conflicts: string[] };

const recentSteps = rememberRecent<Map<string, Step>>(8);

/** Puts tasks' changes on top of a branch's tip, one commit each, without a work tree. */
export class Stacker {
  readonly tip: string;
  readonly #repo: Repo;
  readonly #steps: Map<string, Step>;

  private constructor(repo: Repo, tip: string, steps: Map<string, Step>) {
    this.#repo = repo;
    this.tip = tip;
    this.#steps = steps;
  }

  /** Starts from the commits that this process has made on the same tip, so that a stack grows by only its new tasks. */
  static async on(repo: Repo, tip: string): Promise<Stacker> {
    const steps = await recentSteps(`${repo.gitDir} ${tip}`, () => Promise.resolve(new Map()));
    // No ref holds those commits, so `git gc` may have pruned them. A conflict may be cured by a new merge driver.
    const made = [...steps.values()].flatMap((step) => ('commit' in step ? step.commit : []));
    const left = await resolveAll(
      repo.store,
      made.map((commit) => `${commit}^{commit}`),
    );
    for (const [key, step] of steps) if (!('commit' in step && left.has(`${step.commit}^{commit}`))) steps.delete(key);
    return new Stacker(repo, tip, steps);
  }

  async stack(candidates: readonly Candidate[]): Promise<Stack> {
    const stack: Stack = { commit: this.tip, applied: [], present: [], conflicts: [], missingDependency: [] };
    const included = new Set<string>();
    for (const candidate of candidates) {
      if (!candidate.needs.every((need) => included.has(need))) {
        stack.missingDependency.push(candidate);
        continue;
      }
      const { from, to } = changeOf(candidate);
      const key = `${stack.commit} ${from} ${to} ${candidate.commit}`;
      const step = this.#steps.get(key) ?? (await this.#apply(candidate, stack.commit));
      this.#steps.set(key, step);
      if ('conflicts' in step) stack.conflicts.push({ candidate, files: step.conflicts });
      else {
        // A task whose change an earlier one has already made counts as applied, since the tip itself lacks it.
        (step.commit === this.tip ? stack.present : stack.applied).push(candidate);
        included.add(candidate.folder);
        stack.commit = step.commit;
      }
    }
    return stack;
  }

  async #apply(candidate: Candidate, onto: string): Promise<Step> {
    const repo = this.#repo;
    const { base, commit } = candidate;
    const { from, to } = changeOf(candidate);
    // A task that is already based on `onto` keeps the very commit that passed.
    if (base.commit === onto && from === onto && to === commit) return { commit };
    const isOnBase = from === base.commit && to === commit && !candidate.state.work.adopted;
    const [merged, current, message] = await Promise.all([
      applyChange(repo, from, to, onto, this.tip, { isOnBase }),
      treeOf(repo, onto),
      git(repo.store, ['log', '-1', '--no-show-signature', '--format=%B', commit]),
    ]);
    if ('conflicts' in merged) return merged;
    if (merged.tree === current) return { commit: onto };
    // Commits that were made by hand land one by one.
    const replayed =
      candidate.state.work.adopted && to === commit
        ? await replay(repo, { from, to }, onto, merged.tree, this.tip)
        : undefined;
    return { commit: replayed ?? (await commitTree(repo, merged.tree, [onto], message.trim())) };
  }
}
