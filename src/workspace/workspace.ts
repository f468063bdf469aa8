import { join } from 'node:path';
import type { Choice } from '../ecosystems/pins/choose.ts';
import { type Checkout, clean, listUntracked, restore } from '../git/checkout.ts';
import { tryGit } from '../git/git.ts';
import type { Repo } from '../git/repo.ts';
import { unlessKilled } from '../git/running/deadline.ts';
import type { Config } from '../protocol/config.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Access } from '../sandbox/access.ts';
import type { Environment } from '../sandbox/environment.ts';
import { findHiddenPaths } from '../sandbox/hidden-paths.ts';
import { NO_SANDBOX, type Script } from '../sandbox/sandbox.ts';
import { erase } from '../system/erase.ts';
import { Fault } from '../system/errors.ts';
import { isWithin, listFolder, makeFolder, remove, statOf } from '../system/files.ts';
import type { Exit, Supervisor } from '../system/process/supervise.ts';
import { GateBuilds } from './builds/gate-builds.ts';
import { copyIn, copyPaths, untrackedOf } from './copies.ts';
import { isModelRole, type Job, type Role } from './job.ts';
import { isLinked } from './links.ts';
import { isInPlace, type Lease } from './pool.ts';
import { accessFor } from './sandboxing/access.ts';
import { distrustGitView, showInGitView } from './sandboxing/git-view.ts';
import { findSubmodules, type Submodule } from './submodules.ts';
import { type Project, surveyProject } from './survey/project.ts';

/** A claimed lease and its files: a private checkout or, for an in-place task, the user's own folder. */
export class Workspace {
  readonly lease: Lease;
  readonly checkout: Checkout;
  readonly builds: GateBuilds;
  repo: Repo;
  readonly settings: Settings;
  readonly config: Config;
  readonly taskId: string;
  readonly base: Job['base'];
  submodules: Submodule[] = [];
  /** What the checked-out commit says about its tools, for the commands' PATH. */
  project: Project | undefined;
  /** The versions that commands get of the tools that the base pins. */
  pinned: Choice[] = [];
  /** The commit that is installed and ready for a model, until a command runs. */
  ready: { commit: string; untracked: string[] } | undefined;
  /** Called once the next command is on record, and before it may start. */
  beforeNextCommand: (() => void) | undefined;
  /** The commit that the tracked files are known to equal, until a command runs. */
  #tracked: string | undefined;
  /** The untracked paths that are known to be the only ones, until a command runs. */
  #untracked: string | undefined;

  readonly #job: Job;

  constructor(lease: Lease, job: Job) {
    const { repo } = job;
    this.lease = lease;
    this.#job = job;
    this.repo = repo;
    this.settings = job.settings;
    this.config = job.config;
    this.taskId = job.taskId;
    this.base = job.base;
    this.checkout = {
      cwd: isInPlace(lease) ? repo.root : join(lease.path, 'tree'),
      gitDir: repo.gitDir,
      index: join(lease.path, 'index'),
      trustedCopy: repo.trustedCopy,
      signal: repo.signal,
      // The repository's own values describe the disk that it is on, which need not be this one.
      settings: [
        'core.fileMode=true',
        'core.symlinks=true',
        `core.ignoreCase=${statOf(join(lease.path, 'CLAIMS')) !== undefined}`,
      ],
    };
    this.builds = new GateBuilds(repo.pool, lease.path, this.tree);
  }

  get tree(): string {
    return this.checkout.cwd;
  }

  /** Tells the lease's claim of each child too, since whoever takes the lease next may not be this task. */
  get supervisor(): Supervisor {
    const { supervisor } = this.#job;
    return {
      signal: supervisor.signal,
      onSpawn: (child, name) => {
        this.lease.claim.lost.throwIfAborted();
        this.lease.claim.record(child);
        supervisor.onSpawn(child, name);
        this.beforeNextCommand?.();
        this.beforeNextCommand = undefined;
      },
    };
  }

  /** From the next install on, the projects in these folders are installed too. */
  include(otherProjects: string[]): void {
    this.repo = { ...this.repo, otherProjects };
  }

  /** Leaves exactly `commit` and the paths in `keep`. */
  async reset(commit: string, project: Project, keep: readonly string[]): Promise<void> {
    const { repo } = this;
    this.project = project;
    this.builds.checkedOut(commit);
    if (this.#tracked === commit && this.#untracked === keep.join('\0')) return;
    if (project.usesLfs) await requireLfs(this.checkout);
    const isTracked = this.#tracked === commit;
    this.touch();
    if (!isTracked) await restore(this.checkout, commit).catch(unlessKilled(() => this.#restoreAfresh(commit)));
    await clean(this.checkout, keep);
    this.submodules = await findSubmodules(repo, this.checkout, project.submodules);
    for (const submodule of this.submodules) {
      if (isLinked(this.tree, submodule.checkout.cwd)) continue;
      await restore(submodule.checkout, submodule.commit);
      await clean(submodule.checkout, []);
    }
    await showInGitView(repo, this.checkout, commit, this.base);
    if (listFolder(join(this.lease.path, 'tmp')).length > 0) await erase(join(this.lease.path, 'tmp'));
    if (isLinked(this.tree, join(this.tree, repo.folder))) {
      throw new Fault('setup_failed', `The task's folder, ${repo.folder}, is a link in commit ${commit.slice(0, 12)}`);
    }
    makeFolder(join(this.tree, repo.folder));
    this.#tracked = commit;
    this.#untracked = keep.join('\0');
  }

  /** Finds the submodules that an earlier run checked out with `commit`, and leaves their files as they are. */
  async recallSubmodules(commit: string): Promise<void> {
    const { submodules } = await surveyProject(this.repo, commit);
    this.submodules = await findSubmodules(this.repo, this.checkout, submodules);
  }

  /** The task's `copy` paths that `commit` does not have. */
  async copiesFor(commit: string): Promise<string[]> {
    const { repo, settings } = this;
    if (settings.copy.length === 0) return [];
    return untrackedOf(repo, copyPaths(repo, settings.copy), (await surveyProject(repo, commit)).files);
  }

  /** Brings those in, and returns them. */
  async copyIn(commit: string): Promise<string[]> {
    const copies = await this.copiesFor(commit);
    if (copies.length > 0) this.touch();
    copyIn(this.repo, this.tree, copies);
    return copies;
  }

  /** The topmost untracked paths. The task's own folder is never one, even where the commit does not have it yet. */
  async listUntracked(): Promise<string[]> {
    const { folder } = this.repo;
    const open = (path: string): string[] =>
      isWithin(folder, path) ? listFolder(join(this.tree, path)).flatMap((name) => open(`${path}/${name}`)) : [path];
    return (await listUntracked(this.checkout)).flatMap(open);
  }

  /** Notes that the staged files have become this commit. */
  committedAs(commit: string): void {
    this.#tracked = commit;
  }

  /** Forgets what is known of the files. */
  touch(): void {
    this.#tracked = this.#untracked = this.ready = undefined;
  }

  access(role: Role): Access {
    const access = this.describeAccess(role);
    if (isModelRole(role)) this.builds.distrust();
    if (access.mode !== 'read-only') this.touch();
    if (access.mode === 'none') distrustGitView(this.checkout);
    return access;
  }

  /** `env` is set inside the sandbox only, over intray's own variables. */
  async run(role: Role, script: Script, env: Environment = {}): Promise<Exit> {
    const access = this.access(role);
    const exit = await (access.mode === 'none' ? NO_SANDBOX : this.#job.sandbox).run(
      script,
      { ...access, env: { ...access.env, ...env } },
      this.supervisor,
    );
    if (exit.exitCode !== null && !exit.timedOut) await this.builds.keep();
    return exit;
  }

  /** The paths in a failed command's output that the sandbox hid from it. */
  hiddenIn(role: Role, output: string): string[] {
    return findHiddenPaths(output, this.describeAccess(role));
  }

  /** As `access`, for when no command is about to run. */
  describeAccess(role: Role): Access {
    return accessFor(this.#job, role, {
      lease: this.lease.path,
      tree: this.tree,
      toolchains: this.project?.toolchains ?? [],
      pinned: this.pinned,
    });
  }

  /** A power cut can leave the index unreadable; the checkout is only a cache, and starts again. */
  async #restoreAfresh(commit: string): Promise<void> {
    remove(this.checkout.index);
    await restore(this.checkout, commit);
  }
}

/** Without its filter, git would check out pointers in place of the files, and say nothing. */
async function requireLfs({ gitDir, signal }: Checkout): Promise<void> {
  const filters = ['config', '--get-regexp', String.raw`^filter\.lfs\.(smudge|process)$`];
  if ((await tryGit({ cwd: gitDir, gitDir, signal }, filters)).exitCode === 0) return;
  throw new Fault(
    'setup_failed',
    'The repository uses Git LFS, which is not set up',
    'Install git-lfs, and run `git lfs install` and `git lfs pull`.',
  );
}
