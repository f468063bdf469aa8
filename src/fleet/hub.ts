import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, QueueEvents } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import type { Fleet } from '../agent/agent.ts';
import { baseOf } from '../protocol/state.ts';
import { invalidTask } from '../protocol/task.ts';
import { requireBudget } from '../runner/asking/ask-model.ts';
import { SetAside } from '../runner/asking/breaker.ts';
import type { TaskRun } from '../runner/run.ts';
import { newKey } from '../store/handover.ts';
import { listMail } from '../store/intake/mailbox.ts';
import { readAttachment } from '../store/tasks/attachments.ts';
import { Alarm } from '../system/alarm.ts';
import { asDiskFault } from '../system/disk.ts';
import { Fault } from '../system/errors.ts';
import type { TaskEvent } from '../task/events.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import { applyUpdate } from './apply-update.ts';
import { troubleLogger, unlessAborted } from './connect.ts';
import { readConventions, refuseFilters } from './conventions.ts';
import { type Assignment, DECLINED, type Orders, Update } from './messages.ts';
import { packCommits } from './packs.ts';
import { announceVersion, QUEUE } from './version.ts';

/** Only this many jobs wait at the server, so the order of all the rest is still the hub's to decide. */
const OFFERED = 2;
const POLL_MS = 2000;
const CANCEL_MS = 10_000;
/** A job that no hub comes back for is dropped after a week. */
const KEEP = { age: 7 * 86_400 };

/** Has workers do the tasks' phases. The server holds nothing that the files do not, so it may lose everything. */
export class Hub implements Fleet {
  onSlotFreed = (): void => {};
  readonly #queue: Queue;
  readonly #alarms = new Map<string, Alarm>();
  readonly #taken = new Set<string>();
  readonly #onTrouble: (error: unknown) => void;

  constructor(redis: Redis, log: Logger) {
    this.#onTrouble = troubleLogger(log);
    redis.on('error', this.#onTrouble);
    announceVersion(redis, log, this.#onTrouble);
    this.#queue = new Queue(QUEUE, { connection: redis }).on('error', this.#onTrouble);
    const events = new QueueEvents(QUEUE, { connection: redis }).on('error', this.#onTrouble);
    for (const name of ['active', 'progress', 'completed', 'failed'] as const) {
      events.on(name, ({ jobId }: { jobId: string }) => this.#alarms.get(jobId)?.ring());
    }
  }

  slots(): number {
    return this.#taken.size + OFFERED;
  }

  /** Follows one job to its end. The caller comes again if the task then still has work to do. */
  readonly delegate = async (run: TaskRun): Promise<TaskEvent | undefined> => {
    await refuseLocalOnly(run);
    const id = await this.#persistently(run.signal, () => this.#findOrOffer(run));
    const alarm = new Alarm();
    this.#alarms.set(id, alarm);
    run.signal.addEventListener('abort', alarm.ring);
    let isLeftRunning = false;
    try {
      const ending = await this.#follow(run, id, alarm, run.signal);
      const ended = ending === 'completed' && (await this.#persistently(run.signal, () => this.#queue.getJob(id)));
      // The task gives up its slot to those that can use another backend.
      if (ended && ended.returnvalue === DECLINED) {
        throw new SetAside('provider_failure', "The task's backends are paused at a worker", 'See its outbox.');
      }
      // As when an agent dies, so that a task which kills its workers is escalated in the end.
      return ending === 'failed' && run.state.owner && run.state.phase !== 'report'
        ? { type: 'started', owner: run.state.owner }
        : undefined;
    } catch (error) {
      const isCanceled = run.signal.aborted && listMail(run.services.home).some(({ folder }) => folder === run.folder);
      // A hub that is only stopping leaves the worker at it, and takes the job up again when it is back.
      isLeftRunning = run.signal.aborted && !isCanceled;
      if (isCanceled) {
        await this.#follow(run, id, alarm, AbortSignal.timeout(CANCEL_MS), { cancel: true }).catch(this.#onTrouble);
      }
      throw error;
    } finally {
      run.signal.removeEventListener('abort', alarm.ring);
      this.#alarms.delete(id);
      this.#taken.delete(id);
      if (!isLeftRunning) {
        run.record({ type: 'job_ended' });
        this.#withdraw(id).catch(this.#onTrouble);
      }
    }
  };

  async #findOrOffer(run: TaskRun): Promise<string> {
    const { job, lead } = run.state;
    if (job?.replies === lead.replies.length && (await this.#queue.getJob(job.id))) return job.id;
    run.signal.throwIfAborted();
    if (job) await this.#withdraw(job.id);
    if (run.state.phase !== 'gates') requireBudget(run);
    const conventions = await readConventions(run.repo);
    const attachments = run.attachments.map((it) => ({ name: it.name, data: readAttachment(it).toString('base64') }));
    // Each offer has a new id, so whatever an earlier worker says late reaches nobody.
    const id = newKey();
    run.record({ type: 'job_offered', id });
    const assignment: Assignment = {
      task: { ...run.task, ...run.settings },
      state: run.state,
      path: run.path,
      conventions,
      attachments,
    };
    await this.#queue.add('task', assignment, { jobId: id, removeOnComplete: KEEP, removeOnFail: KEEP });
    return id;
  }

  async #follow(run: TaskRun, id: string, alarm: Alarm, signal: AbortSignal, orders?: Orders): Promise<string> {
    for (; ; await alarm.sleep(orders ? 100 : POLL_MS)) {
      // The standing is read first, so that the updates of a job that has ended are all there.
      const standing = await this.#persistently(signal, () => this.#queue.getJobState(id));
      const { logs } = await this.#persistently(signal, () => this.#queue.getJobLogs(id, run.state.job?.heard ?? 0));
      for (const line of logs) {
        const update = Update.parse(JSON.parse(line));
        const pack = update.lacks && (await packCommits(run.repo.store, update.lacks.want, update.lacks.have));
        if (pack) await this.#persistently(signal, () => this.#order(id, { pack }));
        await applyUpdate(run, update);
      }
      if (
        run.state.phase === 'report' ||
        ['completed', 'failed', 'unknown'].includes(standing) ||
        (orders && standing !== 'active')
      ) {
        return standing;
      }
      if (orders) await this.#persistently(signal, () => this.#order(id, orders));
      if (standing === 'active' && !this.#taken.has(id)) {
        this.#taken.add(id);
        this.onSlotFreed();
      }
    }
  }

  async #order(id: string, orders: Orders): Promise<void> {
    await (await this.#queue.getJob(id))?.updateData(orders);
  }

  /** A job that a worker still holds cannot be removed, and is told to stop. */
  async #withdraw(id: string): Promise<void> {
    if (await this.#queue.remove(id)) return;
    await this.#order(id, { cancel: true });
    setTimeout(() => void this.#queue.remove(id).catch(this.#onTrouble), CANCEL_MS).unref();
  }

  /** The server's trouble is never the task's, so a call is repeated until it works. */
  async #persistently<T>(signal: AbortSignal, call: () => Promise<T>): Promise<T> {
    for (; ; await sleep(500)) {
      try {
        signal.throwIfAborted();
        return await unlessAborted(signal, call());
      } catch (error) {
        if (signal.aborted || error instanceof Fault || asDiskFault(error)) throw error;
        this.#onTrouble(error);
      }
    }
  }
}

/** A worker has none of the hub's disk. */
async function refuseLocalOnly({ settings, repo, state }: TaskRun): Promise<void> {
  const base = baseOf(state);
  const { submodules, usesLfs } = await surveyProject(repo, base.commit);
  const needs = {
    'workspace: "in_place"': base.in_place,
    copy: settings.copy.length > 0,
    'A submodule': submodules.size > 0,
    'Git LFS': usesLfs,
  };
  const [name] = Object.entries(needs).find(([, isNeeded]) => isNeeded) ?? [];
  if (name) {
    throw invalidTask(
      `${name} needs this machine's disk, which a fleet's worker does not have`,
      'Run this task without --fleet.',
    );
  }
  await refuseFilters(repo, base.commit);
}
