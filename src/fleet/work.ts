import { setTimeout as sleep } from 'node:timers/promises';
import type { Job, Queue } from 'bullmq';
import { tryGit } from '../git/git.ts';
import type { Config } from '../protocol/config.ts';
import type { Options } from '../protocol/options.ts';
import { attemptsMade, baseOf, commitOf } from '../protocol/state.ts';
import { invalidTask } from '../protocol/task.ts';
import { tryGatesOnBase } from '../runner/base-gates.ts';
import { type Services, TaskRun } from '../runner/run.ts';
import { guarded, takeSteps } from '../runner/step.ts';
import { newKey } from '../store/handover.ts';
import { taskPath } from '../store/home.ts';
import { writeAttachments } from '../store/tasks/attachments.ts';
import { tryClaim } from '../system/claim.ts';
import { Fault } from '../system/errors.ts';
import { remove } from '../system/files.ts';
import { releaseHolds } from '../workspace/holds.ts';
import { unlessAborted } from './connect.ts';
import { Assignment, type Orders } from './messages.ts';
import { fillMirror, followHub, JOB_PREFIX, mirrorOf } from './mirror.ts';
import { Reporter } from './reporter.ts';

const LISTEN_MS = 1000;

export interface WorkerContext {
  name: string;
  services: Services;
  queue: Queue;
  stopping: AbortSignal;
}

/** Takes one job through the ordinary pipeline, up to where it needs the hub: its report, or the lead. */
export async function work({ name, services, queue, stopping }: WorkerContext, job: Job): Promise<void> {
  const { home, config } = services;
  const { task, state, path: hubPath, conventions, attachments } = Assignment.parse(job.data);
  const folder = `${JOB_PREFIX}${newKey()}`;
  const claim = await tryClaim(taskPath(home, folder, 'claims'));
  if (!claim) throw new Error('A new folder was already claimed');

  const location = mirrorOf(home, task.accepted.location);
  const reporter = new Reporter(
    job,
    name,
    { here: taskPath(home, folder), hub: hubPath },
    { cwd: location.root },
    baseOf(state).commit,
  );
  const ended = new AbortController();
  const own: Services = {
    ...services,
    // The hub has resolved the task's options; this machine's defaults are for its own tasks.
    config: { ...config, defaults: {}, repos: {} },
    onEvent(event, after) {
      services.onEvent(event, after);
      reporter.add(event);
    },
  };
  const run = new TaskRun(
    own,
    folder,
    { ...task, accepted: { ...task.accepted, location } },
    state,
    claim,
    AbortSignal.any([stopping, ended.signal, claim.lost]),
  );
  run.repo.identity = conventions.identity;

  /** The hub's orders. A job that is gone has been given to another worker, or lost with the server's data. */
  const listen = async (): Promise<Orders> => {
    const orders = (await unlessAborted(run.signal, queue.getJob(job.id ?? '')))?.data as Orders | undefined;
    if (!orders || orders.cancel) ended.abort(new Fault('interrupted', 'The hub has taken the task back'));
    return orders ?? {};
  };
  const keepInTouch = async (): Promise<void> => {
    while (!run.signal.aborted) {
      reporter.flush();
      await sleep(LISTEN_MS, null, { signal: run.signal })
        .then(listen)
        .catch(() => {});
    }
  };
  try {
    await unlessAborted(run.signal, job.updateData({}));
    void keepInTouch();
    await guarded(run, async () => {
      refuseLoosening(task, config);
      writeAttachments(
        run.path,
        attachments.map((it) => ({ ...it, data: Buffer.from(it.data, 'base64') })),
      );
      const { resolves } = baseOf(run.state);
      const commits = [
        baseOf(run.state).commit,
        baseOf(run.state).trusted,
        commitOf(state) ?? baseOf(run.state).commit,
        ...[state.work.adopted, state.work.kept].filter((commit) => commit !== undefined),
        // A resolution is compared with both sides, and with git's merge of them.
        ...(resolves ? [resolves.from, resolves.to, ...state.work.commits.slice(0, 1)] : []),
      ];
      await fillMirror(location.git_dir, commits, run.signal, async (lacks) => {
        reporter.ask(lacks);
        for (; ; await sleep(25)) {
          const { pack } = await listen();
          if (pack) return job.updateData({}).then(() => pack);
        }
      });
      followHub(location.git_dir, conventions.exclude);
      // The hub prepares a task, but only a worker knows what its own machine lacks.
      if (attemptsMade(state) === 0) await tryGatesOnBase(run);
    });
    await takeSteps(run);
  } finally {
    ended.abort();
    run.close();
    reporter.flush({ withLogEnds: true });
    try {
      await reporter.sent;
    } finally {
      // The work is the hub's now. Only what could not be sent stays, on its branch in the mirror.
      claim.release();
      remove(run.path);
    }
    await releaseHolds(run);
    if (run.state.work.branch?.name.includes(folder)) {
      await tryGit({ cwd: location.root }, ['update-ref', '-d', `refs/heads/${run.state.work.branch.name}`]);
    }
  }
}

/** What a worker's own config says of the sandbox is a ceiling. Full access is refused as it is everywhere. */
function refuseLoosening(task: Options, { defaults }: Config): void {
  const refusal = (field: string): Fault =>
    invalidTask(`${field}: this worker's config does not permit what the task asks for`);
  const ceiling = defaults.network === false ? [] : (defaults.network ?? true);
  const isWithin = (asked: true | string[]): boolean =>
    ceiling === true || (asked !== true && asked.every((host) => ceiling.includes(host)));
  if (task.network && !isWithin(task.network)) throw refusal('network');
  if (defaults.sandbox === 'read-only' && task.sandbox !== 'read-only') throw refusal('sandbox');
}
