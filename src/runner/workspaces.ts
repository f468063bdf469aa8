import type { Job } from '../workspace/job.ts';
import { isInPlace, type Lease, takeInPlace, takeLease, takeUnsaved } from '../workspace/pool.ts';
import { Workspace } from '../workspace/workspace.ts';

/** The workspaces that one run of a task holds: at most one of the pool, and the user's own folder. */
export class Workspaces {
  readonly #taskPath: string;
  readonly #held = new Map<'pooled' | 'in_place', Workspace>();

  constructor(taskPath: string) {
    this.#taskPath = taskPath;
  }

  /** A private checkout. */
  async pooled(job: Job): Promise<Workspace> {
    return this.#hold(this.#held.get('pooled')?.lease ?? (await takeLease(job.repo)), job);
  }

  /** Where the executor works. */
  async editable(job: Job): Promise<Workspace> {
    if (job.settings.workspace !== 'in_place') return this.pooled(job);
    const held = this.#held.get('in_place')?.lease;
    return this.#hold(held ?? (await takeInPlace(job.repo, this.#taskPath, job.supervisor.signal)), job);
  }

  /** Where an earlier run left edits that are in no commit yet. */
  async unsaved(job: Job): Promise<Workspace | undefined> {
    const lease = await takeUnsaved(job.repo, this.#taskPath, job.supervisor.signal);
    return lease && this.#hold(lease, job);
  }

  release(): void {
    for (const { lease } of this.#held.values()) lease.claim.release();
    this.#held.clear();
  }

  /** A workspace keeps the settings that it was made with, so other settings get a new one on the same folder. */
  #hold(lease: Lease, job: Job): Workspace {
    const kind = isInPlace(lease) ? 'in_place' : 'pooled';
    const held = this.#held.get(kind);
    const workspace = held?.settings === job.settings ? held : new Workspace(lease, job);
    this.#held.set(kind, workspace);
    return workspace;
  }
}
