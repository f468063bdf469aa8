import { basename, relative, resolve } from 'node:path';
import { readEvents } from '../backends/codex/events.ts';
import { exactly } from '../git/checkout.ts';
import { listChanges, writePatch } from '../git/diff.ts';
import { git } from '../git/git.ts';
import { applyChange } from '../git/merge.ts';
import { commitTree, type Repo } from '../git/repo.ts';
import { overlay, snapshot } from '../git/snapshot.ts';
import { settingsOf } from '../protocol/settings.ts';
import { isActive } from '../protocol/state.ts';
import { loadConfig } from '../store/config.ts';
import { type Home, taskPath } from '../store/home.ts';
import { attemptPath, listAttempts } from '../store/tasks/attempts.ts';
import { readState, readTask, requireTask } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { isWithin } from '../system/files.ts';
import { someOf } from '../system/text.ts';
import { copyPaths } from '../workspace/copies.ts';
import { readHold } from '../workspace/holds.ts';
import { openRepo } from '../workspace/open-repo.ts';
import { isEditedInPlace } from '../workspace/pool.ts';

export interface UndoOptions {
  /** Files or folders to leave as they are. */
  keep?: string[];
  /** Also restore the files that the executor never named. */
  all?: boolean;
  preview?: boolean;
}

export interface Undone {
  files: string[];
  /** Files that changed in a turn and stay as they are, since the executor never named them and the user may have edited them. */
  left: string[];
  /** What was applied to the folder. `git apply -R` takes it back. */
  patch: string | null;
}

/** Takes an in-place task's edits out of the user's folder. Each turn is reverted by a merge, so other edits stay. */
export async function undoTask(home: Home, id: string, { keep = [], all, preview }: UndoOptions): Promise<Undone> {
  const folder = requireTask(home, id);
  const [task, state, config] = [readTask(home, folder), readState(home, folder), loadConfig(home)];
  const { base, commits } = state.work;
  if (!base?.in_place) throw new Fault('invalid', `${id} did not work in place, so your folder has none of its edits`);
  const repo = await openRepo(task.accepted.location, config.workspaces_dir, new AbortController().signal);
  if (isActive(state) || isEditedInPlace(repo.pool)) {
    throw new Fault('invalid', `A task is still at work in ${repo.root}`, 'Wait for it, or cancel it.');
  }
  const spared = keep.map((path) => relative(repo.root, resolve(path)));
  const { copy } = settingsOf(task, config, { base, options: state.lead.options });
  const now = await snapshot(repo, copyPaths(repo, copy).map(exactly), { withMarked: true });

  const actions = all ? [] : await readActions(home, folder);
  const isUnnamed = (path: string): boolean => actions.length > 0 && !isNamed(path, actions);
  const left = new Set<string>();
  let tree = now;
  for (const [number, commit] of [...commits.entries()].toReversed()) {
    const previous = commits[number - 1] ?? base.commit;
    const changed = (await listChanges(repo, previous, commit))
      .map(({ path }) => path)
      .filter((path) => !spared.some((kept) => isWithin(path, kept)));
    for (const path of changed.filter(isUnnamed)) left.add(path);
    const paths = changed.filter((path) => !left.has(path));
    // The snapshot has what the user changed between two turns, which the previous commit lacks.
    const before = (await readHold({ repo, path: taskPath(home, folder) }, `before-${number}`)) ?? previous;
    tree = await revert(repo, commit, await overlay(repo, commit, commit, before, paths), tree);
  }

  const files = (await listChanges(repo, now, tree)).map(({ path }) => path);
  if (preview || files.length === 0) return { files, left: [...left], patch: null };
  const patch = taskPath(home, folder, `undo-${Date.now()}.patch`);
  await writePatch(repo, now, tree, patch);
  const place = { ...repo.store, cwd: repo.root };
  await git(place, ['apply', '--whitespace=nowarn', patch]);
  return { files, left: [...left], patch };
}

/** The commands that the executor ran and the paths that it patched, where its backend logs them. */
async function readActions(home: Home, folder: string): Promise<string[]> {
  const actions: string[] = [];
  for (const attempt of listAttempts(home, folder)) {
    for (const prefix of ['', 'again-']) {
      await readEvents(`${attemptPath(home, folder, attempt)}/${prefix}`, (event) => {
        if (!('item' in event)) return;
        const { command, changes = [] } = event.item;
        actions.push(...(command ? [command] : []), ...changes.map(({ path }) => path));
      });
    }
  }
  return actions;
}

/** Commands run in any folder, so the file's own name is enough. */
function isNamed(path: string, actions: string[]): boolean {
  const name = basename(path).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const asWord = new RegExp(String.raw`(?<![\w.-])${name}(?![\w.-])`);
  return actions.some((action) => asWord.test(action));
}

/** `tree`, with the change from `commit` back to the tree `before` merged in. */
async function revert(repo: Repo, commit: string, before: string, tree: string): Promise<string> {
  const merged = await applyChange(repo, commit, await commitTree(repo, before, [commit], 'Undo'), tree);
  if ('tree' in merged) return merged.tree;
  throw new Fault(
    'git_failed',
    `Nothing was undone, since later edits overlap the task's in ${someOf(merged.conflicts)}`,
    'Name each such file in --keep to undo the rest.',
  );
}
