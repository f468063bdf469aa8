import { join } from 'node:path';
import { openBackend } from '../backends/index.ts';
import { switchCheckout } from '../git/branch.ts';
import { git } from '../git/git.ts';
import { findCheckout, resolve } from '../git/repo.ts';
import { backendNamed, settingsAt } from '../protocol/settings.ts';
import { describeProgress, isActive } from '../protocol/state.ts';
import { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import { loadConfig } from '../store/config.ts';
import { commandLine, type Home, taskPath } from '../store/home.ts';
import { readState, readTask, requireTask } from '../store/tasks/records.ts';
import { tryClaim } from '../system/claim.ts';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { shellQuote } from '../system/text.ts';
import { copyIn } from '../workspace/copies.ts';
import { openRepo } from '../workspace/open-repo.ts';
import { clearOpened, createOpened, isHandedOver, openedLease } from '../workspace/opened.ts';
import { Workspace } from '../workspace/workspace.ts';

export interface Opened {
  task_id: string;
  /** The task's folder in the checkout. */
  path: string;
  /** Null for a task that works in place. */
  branch: string | null;
  /** What is not as the user would expect. */
  warnings: string[];
}

/** Gives the user a checkout of the task's branch. One that exists keeps every edit. */
export async function openTask(
  home: Home,
  id: string,
  signal: AbortSignal,
  say: (words: string) => void,
): Promise<Opened> {
  const config = loadConfig(home);
  const folder = requireTask(home, id);
  const [task, state] = [readTask(home, folder), readState(home, folder)];
  const { task_id } = state;
  const { base, branch } = state.work;
  const repo = await openRepo(task.accepted.location, config.workspaces_dir, signal);
  if (base?.in_place) return { task_id, path: join(repo.root, repo.folder), branch: null, warnings: [] };
  if (!base || !branch) throw new Fault('usage', `${task_id} ${describeProgress(state)}, and has no work to open`);
  const commit = await resolve(repo.store, `refs/heads/${branch.name}`);
  if (!commit) {
    const cure = `Run: git -C ${shellQuote(repo.root)} branch ${shellQuote(branch.name)} ${branch.commit}`;
    throw new Fault('git_failed', `The branch ${branch.name} is gone`, cure);
  }

  const path = openedLease(repo, taskPath(home, folder));
  const claim = await tryClaim(join(path, 'claims'));
  if (!claim) throw new Fault('setup_failed', `Another command is opening ${task_id}`, 'Wait for it to finish.');
  try {
    const supervisor = { signal, onSpawn: (): void => say('Installing its dependencies') };
    const settings = settingsAt(task, config, state);
    const job = { home, config, sandbox: new CodexSandbox(config), settings, repo, base, taskId: task_id, supervisor };
    const workspace = new Workspace({ path, claim }, job);
    const target = { commit, trusted: base.trusted, log: join(path, 'setup.log') };
    const isNew = !isHandedOver(path);
    if (isNew) await clearOpened(workspace);
    const found = await findCheckout(repo, `refs/heads/${branch.name}`);
    const warnings: (string | undefined)[] = [];
    const isElsewhere = found !== undefined && statOf(found)?.ino !== statOf(workspace.tree)?.ino;
    if (isElsewhere) warnings.push(`${branch.name} is checked out there already, so nothing was installed or copied.`);
    else {
      if (isNew) warnings.push(await createOpened(workspace, branch.name, target));
      else if (!found) warnings.push(await followBranch(workspace, branch.name, state.work.former_branches ?? []));
      warnings.push(await addMissingCopies(workspace, commit));
    }
    if (isActive(state)) warnings.push(`${task_id} ${describeProgress(state)}, so its branch may still change.`);
    return {
      task_id,
      path: join(isElsewhere ? found : workspace.tree, repo.folder),
      branch: branch.name,
      warnings: warnings.filter((warning) => warning !== undefined),
    };
  } finally {
    claim.release();
  }
}

/** The command that continues the executor's thread at a terminal, in the folder that it is given. */
export async function findResumeCommand(home: Home, id: string): Promise<(folder: string) => string[]> {
  const config = loadConfig(home);
  const folder = requireTask(home, id);
  const state = readState(home, folder);
  const settings = settingsAt(readTask(home, folder), config, state);
  if (isActive(state)) {
    const cure = `Wait for it, or run: ${commandLine(home, 'cancel', state.task_id)}`;
    throw new Fault('usage', `${state.task_id} ${describeProgress(state)}, so its thread is in use`, cure);
  }
  const { resume } = await openBackend(
    backendNamed(state.executor.backend ?? settings.executor, config, 'executor'),
    new CodexSandbox(config),
  );
  const thread = state.executor.thread_id;
  if (!resume || !thread) {
    throw new Fault('thread_lost', `The executor of ${state.task_id} has left no thread`, 'Leave out --resume.');
  }
  return (cwd) => resume({ thread, folder: cwd, settings, changed: state.work.change?.files ?? [] });
}

/** The work takes a new name when its branch cannot move. A branch that the user has chosen is left alone. */
async function followBranch({ repo, tree }: Workspace, branch: string, former: string[]): Promise<string | undefined> {
  const current = await git({ cwd: tree, signal: repo.signal }, ['branch', '--show-current']);
  if (former.includes(current) && (await switchCheckout(repo, tree, [branch]))) return undefined;
  return `The work is on ${branch}, but the checkout is not. To get it, run there: git switch ${shellQuote(branch)}`;
}

async function addMissingCopies(workspace: Workspace, commit: string): Promise<string | undefined> {
  const { repo, tree } = workspace;
  const missing = (await workspace.copiesFor(commit)).filter((path) => !statOf(join(tree, path)));
  const absent = missing.filter((path) => !statOf(join(repo.root, path)));
  copyIn(
    repo,
    tree,
    missing.filter((path) => !absent.includes(path)),
  );
  return absent.length > 0 ? `copy: ${repo.root} has no ${absent.join(', ')}` : undefined;
}
