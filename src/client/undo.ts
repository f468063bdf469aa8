import { join, relative, resolve } from 'node:path';
import { readEvents } from '../backends/codex/events.ts';
import { exactly } from '../git/checkout.ts';
import { listChanges, writePatch } from '../git/diff.ts';
import { git, splitNul } from '../git/git.ts';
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
import { isWithin, lineageOf, readCache, statOf, writeJson } from '../system/files.ts';
import { someOf } from '../system/text.ts';
import { copyPaths } from '../workspace/copies.ts';
import { hold, readHold } from '../workspace/holds.ts';
import { identityOf, readIgnored } from '../workspace/in-place/originals.ts';
import { requireRoom, restoreFiles } from '../workspace/in-place/restore.ts';
import { openRepo } from '../workspace/open-repo.ts';
import { isEditedInPlace } from '../workspace/pool.ts';

export interface UndoOptions {
  /** Files or folders to leave as they are. */
  keep?: string[];
  /** Also restore the files that the executor never named. */
  all?: boolean;
  preview?: boolean;
  /** The files that a preview listed. The undo is refused if it would restore any others, or fewer. */
  previewed?: string[];
}

export interface Undone {
  files: string[];
  /** Files that changed in a turn and stay as they are, since the executor never named them and the user may have edited them. */
  left: string[];
  /** Paths that were ignored before the task and are gone. No snapshot holds them. */
  gone: string[];
  /** Files that stay, since they were moved from an ignored path and may be the only copy. */
  moved: string[];
  /** Whether an earlier undo took out edits, which are not taken out twice. */
  already_undone: boolean;
  /** The folder with a copy of each file that was replaced or removed. */
  backup: string | null;
  /** What was applied to the folder. `git apply -R` takes it back. */
  patch: string | null;
}

/** Takes an in-place task's edits out of the user's folder. Each turn is reverted by a merge, so other edits stay. */
export async function undoTask(home: Home, id: string, options: UndoOptions): Promise<Undone> {
  const { keep = [], all, preview, previewed } = options;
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
  const holder = { repo, path: taskPath(home, folder) };
  const ignored = readIgnored(holder.path);
  const exclude = copyPaths(repo, copy).map(exactly);
  const now = await snapshot(repo, exclude, { withHidden: true, tracked: commits.at(-1), leaveOut: ignored });

  const identities = new Set([...ignored.values()].filter(Boolean));
  const wasMoved = (path: string): boolean =>
    lineageOf(path).some((part) => !ignored.has(part) && identities.has(identityOf(statOf(join(repo.root, part)))));
  const actions = all ? [] : await readActions(home, folder);
  const isUnnamed = (path: string): boolean => actions.length > 0 && !isNamed(repo, path, actions);
  // For each commit, the paths that are already undone.
  const record = taskPath(home, folder, 'undone.json');
  const undone = readCache<Record<string, string[]>>(record) ?? {};
  const already_undone = Object.keys(undone).length > 0;
  const [left, moved] = [new Set<string>(), new Set<string>()];
  let tree = now;
  for (const [number, commit] of [...commits.entries()].toReversed()) {
    const previous = commits[number - 1] ?? base.commit;
    const done = new Set(undone[commit]);
    const changed = (await listChanges(repo, previous, commit))
      .map(({ path }) => path)
      .filter((path) => !done.has(path) && !spared.some((kept) => isWithin(path, kept)));
    for (const path of changed) {
      if (wasMoved(path)) moved.add(path);
      else if (isUnnamed(path)) left.add(path);
    }
    const paths = changed.filter((path) => !left.has(path) && !moved.has(path));
    // The snapshot has what the user changed between two turns, which the previous commit lacks.
    const before = (await readHold(holder, `before-${number}`)) ?? previous;
    tree = await revert(repo, commit, await overlay(repo, commit, commit, before, paths), tree);
    undone[commit] = [...done, ...paths];
  }

  // A submodule's entry names a commit, and is no file to restore.
  const submodules = await listSubmodules(repo, [now, tree]);
  const changes = (await listChanges(repo, now, tree)).filter(({ path }) => !submodules.has(path));
  requireRoom(repo, changes);
  const gone = [...ignored.keys()].filter((path) => !statOf(join(repo.root, path)));
  const result = { files: changes.map(({ path }) => path), left: [...left], gone, moved: [...moved], already_undone };
  if (previewed && previewed.join('\0') !== result.files.join('\0')) {
    throw new Fault('invalid', 'Nothing was undone, because the files to restore have changed since you saw them.');
  }
  if (preview || changes.length === 0) return { ...result, backup: null, patch: null };
  const name = `undo-${Date.now()}` as const;
  const backup = taskPath(home, folder, name);
  const patch = `${backup}.patch`;
  await hold(holder, name, await commitTree(repo, now, [], 'The folder before an undo'));
  await writePatch(repo, now, tree, patch);
  await restoreFiles(repo, changes, { task: holder.path, turns: commits.length, tree, backup });
  writeJson(record, undone);
  return { ...result, backup: statOf(backup) ? backup : null, patch };
}

async function listSubmodules(repo: Repo, trees: string[]): Promise<Set<string>> {
  const listings = await Promise.all(trees.map((tree) => git(repo.store, ['ls-tree', '-r', '-d', '-z', tree])));
  const lines = listings.flatMap(splitNul).filter((line) => line.startsWith('160000'));
  return new Set(lines.map((line) => line.slice(line.indexOf('\t') + 1)));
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

/** Whether one action has the file's whole path, or has a folder and the rest of the path, as `cd src && touch a.js` does. */
function isNamed({ root, folder }: Repo, path: string, actions: string[]): boolean {
  const has = (action: string, word: string): boolean => {
    return (
      action.includes(word) &&
      new RegExp(String.raw`(?<![\w./-])(\./)?${RegExp.escape(word)}/?(?![\w./-])`).test(action)
    );
  };
  const hasPath = (action: string, target: string): boolean =>
    has(action, join(root, target)) || has(action, relative(join(root, folder), join(root, target)) || '.');
  const parents = lineageOf(path).slice(0, -1);
  return actions.some(
    (action) =>
      hasPath(action, path) || parents.some((parent) => has(action, relative(parent, path)) && hasPath(action, parent)),
  );
}

/** `tree`, with the change from `commit` back to the tree `before` merged in. */
async function revert(repo: Repo, commit: string, before: string, tree: string): Promise<string> {
  // No merge rules apply: `merge=union` would keep the very lines that are to go.
  const merged = await applyChange(repo, commit, before, tree, null);
  if (!('conflicts' in merged)) return merged.tree;
  throw new Fault(
    'git_failed',
    `Nothing was undone, since later edits overlap the task's in ${someOf(merged.conflicts)}`,
    'Name each such file in --keep to undo the rest.',
  );
}
