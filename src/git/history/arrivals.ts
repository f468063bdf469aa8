import { applyChange } from '../merge.ts';
import { type Repo, treeOf } from '../repo.ts';
import { type Logged, readLog, readTouches, splitByHistory, type Touch } from './history.ts';

/** A task's commits. Each is a whole version of its work on the base, and the last is the current one. */
export interface Work {
  /** As in its trailer. */
  id: string;
  base: string;
  commits: string[];
  /**
   * By commit, the commit that once took it to the branch. That counts only while the branch has it in its history.
   * Null stands for any with the task's trailer.
   */
  hints: Record<string, string | null>;
  /** By commit, one that makes its change again to fit other work. */
  resolutions?: Record<string, string>;
}

/**
 * For each version that has reached the history of `tip`, the commit that brought it: itself, or a copy that a landing,
 * a rebase, a cherry-pick or a squash made. A version has arrived even if it was reverted later.
 */
export async function findArrivals(repo: Repo, tip: string, works: Work[]): Promise<Map<string, string>> {
  const named = works.flatMap(({ base, commits, hints, resolutions = {} }) => [
    base,
    ...commits,
    ...Object.values(hints),
    ...Object.values(resolutions),
  ]);
  const { inside, outside } = await splitByHistory(
    repo.store,
    named.filter((commit) => commit !== null),
    tip,
  );
  const arrivals = new Map<string, string>();
  const sought: { work: Work; version: Logged; fork: Logged }[] = [];
  for (const work of works) {
    for (const commit of work.commits) {
      const found = [commit, work.hints[commit], work.resolutions?.[commit]].find((it) => it && inside.has(it));
      const version = outside.get(commit);
      if (found) arrivals.set(commit, found);
      else if (version) sought.push({ work, version, fork: forkOf(version, outside) });
    }
  }
  if (sought.every(({ fork }) => fork.commit === tip)) return arrivals;

  const since = sought.reduce((oldest, { fork }) => Math.min(oldest, fork.committed), Infinity);
  const log = (await readLog(repo.store, [tip], [`--max-age=${since}`])).map((logged, at) => ({ ...logged, at }));
  const versions = sought.map(({ work, version }) => ({ commit: version.commit, parent: work.base }));
  const touches = await readTouches(repo.store, [...log, ...versions]);
  const filesOf = (commit: string): Map<string, Touch> => touches.get(commit) ?? new Map<string, Touch>();
  const byPath = indexBy(log, ({ commit }) => [...filesOf(commit).keys()]);
  const byTask = indexBy(log, ({ tasks }) => tasks);
  const positions = new Map(log.map(({ commit, at }) => [commit, at]));

  for (const { work, version, fork } of sought) {
    const { commit } = version;
    const files = [...filesOf(commit)];
    const isAfterFork = ({ at }: { at: number }): boolean => at < (positions.get(fork.commit) ?? Infinity);
    const couldBeCopy = (it: Logged & { at: number }): boolean => isAfterFork(it) && it.authored >= version.authored;
    const matches = (other: Logged, keys: (keyof Touch)[]): boolean =>
      files.every(([path, touch]) => keys.some((key) => filesOf(other.commit).get(path)?.[key] === touch[key]));
    const signed = byTask(work.id).filter(couldBeCopy);
    const alike = byPath(files[0]?.[0] ?? '').filter(
      (other) => other.tasks.length === 0 && couldBeCopy(other) && matches(other, ['after', 'lines']),
    );
    const search = async (): Promise<string | undefined> => {
      const hint = work.hints[commit];
      if (hint === null && signed[0]) return signed[0].commit;
      for (const other of [...signed, ...alike]) {
        const isPlainCopy = work.commits.length === 1 && matches(other, ['after']);
        if (isPlainCopy || (await isVersionAt(repo, work, commit, other.commit))) return other.commit;
      }
      // A copy whose conflicts were resolved by hand has other content, but keeps its trailer and its date.
      const dates = new Set([version.authored, outside.get(hint ?? '')?.authored]);
      for (const other of signed.filter(({ authored }) => dates.has(authored))) {
        if (!(await isOtherVersionAt(repo, work, commit, other.commit))) return other.commit;
      }
      // The change may have come in pieces, or together with other edits to its files.
      const isTouched = files.every(([path]) => byPath(path).slice(0, 1).some(isAfterFork));
      return isTouched && (await isVersionAt(repo, work, commit, tip)) ? tip : undefined;
    };
    const found = await search();
    if (found) arrivals.set(commit, found);
  }
  return arrivals;
}

/** The newest version that has arrived and has not been taken out again, as by a revert. */
export async function findInEffect(
  repo: Repo,
  tip: string,
  work: Work,
  arrivals: Map<string, string>,
): Promise<string | undefined> {
  const { base, commits } = work;
  const [newest, ...older] = commits.filter((commit) => arrivals.has(commit)).toReversed();
  if (!newest) return undefined;
  let current = newest;
  for (const earlier of [...older, base]) {
    const isSame = (await treeOf(repo, earlier)) === (await treeOf(repo, current));
    if (isSame) continue;
    const isUndone =
      (await compareChange(repo, current, earlier, tip)) ??
      (await isCopyUndone(repo, work, arrivals.get(current), tip));
    if (isUndone) current = earlier;
  }
  return current === base ? undefined : current;
}

/** A copy whose conflicts were resolved has other lines than the task's own commit, so only it shows its revert. */
async function isCopyUndone(
  repo: Repo,
  { id, resolutions = {} }: Work,
  arrival: string | undefined,
  tip: string,
): Promise<boolean> {
  const [copy] = arrival ? await readLog(repo.store, [arrival], ['--max-count=1']) : [];
  if (!copy?.parent) return false;
  const isOwn = copy.tasks.includes(id) || Object.values(resolutions).includes(copy.commit);
  return isOwn && hasChange(repo, copy.commit, copy.parent, tip);
}

/** Whether making the change from `from` to `to` would leave `commit` as it is. */
export async function hasChange(repo: Repo, from: string, to: string, commit: string): Promise<boolean> {
  return (await compareChange(repo, from, to, commit)) ?? false;
}

/** As `hasChange`, but undefined if the change conflicts. */
async function compareChange(repo: Repo, from: string, to: string, commit: string): Promise<boolean | undefined> {
  const merged = await applyChange(repo, from, to, commit, null);
  return 'conflicts' in merged ? undefined : merged.tree === (await treeOf(repo, commit));
}

/** A version that only takes something out of another is part of that one, so it is compared with each. */
async function isVersionAt(repo: Repo, { base, commits }: Work, version: string, commit: string): Promise<boolean> {
  for (const other of [base, ...commits]) {
    if (other !== version && !(await hasChange(repo, other, version, commit))) return false;
  }
  return true;
}

async function isOtherVersionAt(repo: Repo, work: Work, version: string, commit: string): Promise<boolean> {
  for (const other of work.commits) {
    if (other !== version && (await isVersionAt(repo, work, other, commit))) return true;
  }
  return false;
}

/** Where a commit's line of first parents meets the branch's history, or else ends. */
function forkOf(version: Logged, outside: Map<string, Logged>): Logged {
  let fork = version;
  for (let next; !fork.isBoundary && (next = outside.get(fork.parent ?? ''));) fork = next;
  return fork;
}

function indexBy<T>(items: T[], keysOf: (item: T) => string[]): (key: string) => T[] {
  const groups = Map.groupBy(
    items.flatMap((item) => keysOf(item).map((key) => ({ key, item }))),
    ({ key }) => key,
  );
  const index = new Map([...groups].map(([key, pairs]) => [key, pairs.map(({ item }) => item)]));
  return (key) => index.get(key) ?? [];
}
