import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, Queue, Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { keepHouseIfDue, spaceKeeper } from '../agent/housekeeping.ts';
import { LiveConfig } from '../agent/live-config.ts';
import { logTransition } from '../agent/log.ts';
import { Throttle } from '../agent/throttle.ts';
import type { Config } from '../protocol/config.ts';
import { settingsAt } from '../protocol/settings.ts';
import { standingPause } from '../runner/asking/paused.ts';
import type { Services } from '../runner/run.ts';
import { type Home, taskPath } from '../store/home.ts';
import { ensureIndexes } from '../store/indexes/open-tasks.ts';
import { tryClaim } from '../system/claim.ts';
import { asDiskFault } from '../system/disk.ts';
import { QueueFault } from '../system/errors.ts';
import { listFolder, remove } from '../system/files.ts';
import { Semaphore } from '../system/semaphore.ts';
import { isFact } from '../task/facts.ts';
import { backendsAwaited } from '../task/fallback.ts';
import { troubleLogger } from './connect.ts';
import { Assignment, DECLINED } from './messages.ts';
import { expireMirrors, JOB_PREFIX } from './mirror.ts';
import { QUEUE, watchHubVersion } from './version.ts';
import { work } from './work.ts';

/** A lost worker's job fails within the sum of these, and the hub then hands the task out again. */
const LEASE = { lockDuration: 20_000, stalledInterval: 5000, maxStalledCount: 0 };
const FAREWELL_MS = 15_000;
/** Leaves a declined job to other workers, and keeps it from going round in a busy loop. */
const AFTER_DECLINING_MS = 5000;

/** Works for a hub until `stopping` aborts. */
export async function runWorker(
  home: Home,
  log: Logger,
  redis: Redis,
  name: string,
  stopping: AbortSignal,
): Promise<void> {
  const live = new LiveConfig(home);
  // Without Codex this worker would fail every task that it took.
  log.info(`Using ${live.sandbox.codex}`);
  await ensureIndexes(home);
  await endDeadJobs(home);
  const throttle = new Throttle(home, log);
  const gateSlots = new Semaphore(() => live.config.gate_concurrency);
  const queue = new Queue(QUEUE, { connection: redis });

  let restsUntil = 0;

  const take = async (job: Job): Promise<typeof DECLINED | void> => {
    // A job that ends with nothing said goes to another worker.
    if (throttle.mode() === 'closed') return adjust();
    const { config, sandbox } = live;
    if (lacksBackend(job, home, config)) {
      restsUntil = Date.now() + AFTER_DECLINING_MS;
      await adjust();
      return DECLINED;
    }
    const services: Services = {
      home,
      config,
      sandbox,
      log,
      gateSlots,
      onModelHeard: throttle.onModelHeard,
      onEvent(event, state) {
        if (!isFact(event)) logTransition(log, state, event.type);
      },
    };
    try {
      await work({ name, services, queue, stopping }, job);
      throttle.lift();
    } catch (caught) {
      const error = asDiskFault(caught) ?? caught;
      if (!(error instanceof QueueFault)) throw error;
      throttle.pause(error);
      await adjust();
    }
  };
  const worker = new Worker(QUEUE, take, { connection: redis, concurrency: live.config.concurrency, ...LEASE });
  const adjust = async (): Promise<void> => {
    const mode = Date.now() < restsUntil ? 'closed' : throttle.mode();
    worker.concurrency = mode === 'open' ? live.config.concurrency : 1;
    if (mode === 'closed') await worker.pause(true);
    else if (worker.isPaused() && !stopping.aborted) await worker.resume();
  };
  const onTrouble = troubleLogger(log);
  redis.on('error', onTrouble);
  queue.on('error', onTrouble);
  worker.on('error', onTrouble).on('failed', (_job, error) => onTrouble(error));

  watchHubVersion(redis, log, onTrouble);
  const keepSpace = spaceKeeper(home, log);

  log.info(`Working for the fleet as ${name}`);
  while (!stopping.aborted) {
    live.reload(log);
    adjust().catch(onTrouble);
    await keepSpace(live.config);
    if (await keepHouseIfDue(home, live.config, log)) {
      await expireMirrors(home).catch((error: unknown) => log.warn({ err: error }, 'Housekeeping failed'));
    }
    await sleep(1000, null, { signal: stopping }).catch(() => {});
  }
  await Promise.race([worker.close(), sleep(FAREWELL_MS, null, { ref: false })]);
}

function lacksBackend(job: Job, home: Home, config: Config): boolean {
  const { task, state } = Assignment.parse(job.data);
  const backends = backendsAwaited(settingsAt(task, config, state), state);
  return backends.length > 0 && backends.every((backend) => standingPause(home, backend));
}

/** Claiming a dead process's job ends its commands; removing it frees its workspace. */
async function endDeadJobs(home: Home): Promise<void> {
  for (const folder of listFolder(home.state).filter((name) => name.startsWith(JOB_PREFIX))) {
    const claim = await tryClaim(taskPath(home, folder, 'claims'));
    claim?.release();
    if (claim) remove(taskPath(home, folder));
  }
}
