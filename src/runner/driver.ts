import { hostname } from 'node:os';
import type { Ending } from '../protocol/lifecycle.ts';
import { deliveryOf } from '../protocol/settings.ts';
import { isActive, type State } from '../protocol/state.ts';
import { taskPath } from '../store/home.ts';
import { appendRow } from '../store/indexes/ledger.ts';
import { markerPath, markOpen, unmark } from '../store/indexes/open-tasks.ts';
import { rowOf, withTarget } from '../store/indexes/rows.ts';
import { listMail, type Mail } from '../store/intake/mailbox.ts';
import { queueNotice } from '../store/outbox/notices.ts';
import { deliverOutcome, withdrawOutcome } from '../store/outbox/outbox.ts';
import { markPassed } from '../store/queue/stacks.ts';
import { readNotes } from '../store/tasks/landing-notes.ts';
import { pullRequestField, watchPullRequest } from '../store/tasks/pull-requests.ts';
import { tryClaim } from '../system/claim.ts';
import { requireSpace } from '../system/disk.ts';
import { Fault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import type { TaskEvent } from '../task/events.ts';
import { forgetStrikes } from './asking/breaker.ts';
import { loadTask } from './load.ts';
import { applyMail, screenMail } from './mail.ts';
import { report } from './phases/report.ts';
import { type Services, TaskRun } from './run.ts';
import { rescueEdits } from './saving/save.ts';
import { guarded, takeSteps } from './step.ts';

export interface DriveOrder {
  folder: string;
  /** Without a slot only the bookkeeping is done: replies, outcomes and tidying. */
  hasSlot: boolean;
  /** How many replies the task had when it was chosen to run. Another may have changed what it waits for. */
  generation?: number;
  /** What the scheduler has concluded from the time or from other tasks, if it still holds for the state as claimed. */
  dueEvent?: (state: State) => TaskEvent | undefined;
}

/** Whether an agent must keep an eye on the task. */
export function isOpen(state: State): boolean {
  return (
    isActive(state) ||
    state.reason?.code === 'dependency_failed' ||
    state.state === 'missing_cli' ||
    (state.state === 'waiting' && Boolean(state.request?.deadline))
  );
}

/** Claims one task and takes it as far as it can go. */
export class Driver {
  readonly order: DriveOrder;
  readonly #services: Services;
  readonly #stop = new AbortController();
  #run: TaskRun | undefined;

  constructor(services: Services, order: DriveOrder) {
    this.#services = services;
    this.order = order;
  }

  /** False when another process holds the task. */
  async drive(): Promise<boolean> {
    const { home } = this.#services;
    const { folder } = this.order;
    const claim = await tryClaim(taskPath(home, folder, 'claims'));
    if (!claim) return false;
    try {
      claim.lost.addEventListener('abort', () => this.#stop.abort(claim.lost.reason));
      const { task, state, rebuilt, damage } = loadTask(home, folder);
      const run = new TaskRun(this.#services, folder, task, state, claim, this.#stop.signal);
      try {
        if (rebuilt) run.record(rebuilt);
        await this.#advance(run, damage);
      } finally {
        run.close();
      }
      return true;
    } finally {
      claim.release();
    }
  }

  /** Stops the work, and leaves the task resumable. */
  interrupt(): void {
    this.#stop.abort(new Fault('interrupted', 'The task was interrupted'));
  }

  /** A reply has come while the task is at work. A cancel stops it; no other reply can fit. */
  offer(mail: Mail): void {
    const run = this.#run;
    if (run && !this.#stop.signal.aborted && screenMail(run, mail)) this.interrupt();
  }

  async #advance(run: TaskRun, damage: string | undefined): Promise<void> {
    const { home } = this.#services;
    const { hasSlot, generation, dueEvent } = this.order;
    // Without room to record anything, each try would count as a death of the agent.
    if (hasSlot) requireSpace(home.state);
    if (isActive(run.state)) await this.#cancelably(run, () => guarded(run, () => rescueEdits(run)));
    else this.#deliver(run);
    const event = dueEvent?.(run.state);
    if (event) {
      withdrawOutcome(home, run.folder);
      run.record(event);
    }
    await this.#doBookkeeping(run);

    const isItsTurn = hasSlot && run.state.lead.replies.length === generation && !run.signal.aborted;
    if (isActive(run.state) && damage) {
      const reason: Ending = {
        code: 'state_corrupt',
        message: damage,
        cure: 'Restore the file, or drop the task again.',
      };
      run.record({ type: 'stopped', reason });
    } else if (isActive(run.state) && isItsTurn) {
      run.record({ type: 'started', owner: { pid: process.pid, host: hostname() } });
      await this.#cancelably(run, () => takeSteps(run));
    }
    await this.#doBookkeeping(run);
    this.#updateMarkers(run);
  }

  /** Does work that may take long, during which `offer` can stop it. */
  async #cancelably(run: TaskRun, work: () => Promise<void>): Promise<void> {
    this.#run = run.state.phase === 'report' ? undefined : run;
    try {
      await work();
    } finally {
      this.#run = undefined;
    }
  }

  /** Writes the outcome if one is due, and applies the replies that are waiting, each of which may make one due. */
  async #doBookkeeping(run: TaskRun): Promise<void> {
    for (;;) {
      if (isActive(run.state) && run.state.phase === 'report') {
        await report(run);
        this.#deliver(run);
      }
      const mail = listMail(this.#services.home).find(({ folder }) => folder === run.folder);
      if (!mail) return;
      await applyMail(run, mail);
      forgetStrikes(this.#services.home, run.state.task_id);
    }
  }

  #deliver(run: TaskRun): void {
    const { home } = this.#services;
    deliverOutcome(home, run.folder, ({ outcome, path }) => {
      if (needsPullRequest(run)) watchPullRequest(home, run.folder);
      const row = withTarget(rowOf(run.folder, run.task, run.state), readNotes(home, run.folder));
      appendRow(home, { ...row, ...pullRequestField(home, run.folder) });
      if (run.state.state === 'done' && run.settings.integrate) markPassed(home, run.folder);
      queueNotice(home, outcome, path);
    });
  }

  #updateMarkers({ folder, state }: TaskRun): void {
    const { home } = this.#services;
    const marker = { folder, generation: state.lead.replies.length };
    if (isOpen(state) && !statOf(markerPath(home, marker))) markOpen(home, marker);
    // A state that was rebuilt has forgotten its replies, and is behind the marker that led here.
    const highest = Math.max(marker.generation, this.order.generation ?? 0);
    unmark(home, folder, highest, isOpen(state) ? marker.generation : undefined);
  }
}

function needsPullRequest({ services, task, state }: TaskRun): boolean {
  const { base, change } = state.work;
  const hasWork = Boolean(base?.branch && !base.in_place && !base.resolves && change?.files.length);
  return state.state === 'done' && hasWork && deliveryOf(task.repo, services.config).deliver === 'pull_request';
}
