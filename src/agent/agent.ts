import { setImmediate as yieldTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Services } from '../runner/run.ts';
import { createHome, type Home } from '../store/home.ts';
import { ensureIndexes } from '../store/indexes/open-tasks.ts';
import { announceAgent, retireAgent } from '../store/queue/presence.ts';
import { Alarm } from '../system/alarm.ts';
import { Semaphore } from '../system/semaphore.ts';
import { isFact } from '../task/facts.ts';
import { Dispatcher } from './dispatcher.ts';
import { keepHouseIfDue, spaceKeeper } from './housekeeping.ts';
import { IntakeLoop } from './intake.ts';
import { LiveConfig } from './live-config.ts';
import { logTransition } from './log.ts';
import { type Digester, Drained } from './notifying/drained.ts';
import { Hooks } from './notifying/hooks.ts';
import { ProgressPosts } from './notifying/progress.ts';
import { retryHandMade } from './passed/adoption.ts';
import { Integrator } from './passed/integrator.ts';
import { PullRequests } from './passed/pull-requests.ts';
import { watchInbox } from './watch.ts';

export interface AgentOptions {
  /** Do what can be done now, and return. */
  once: boolean;
  fleet?: Fleet;
  digester: Digester;
}

/** Has others do the tasks' work, and says how many they can take at once. */
export interface Fleet {
  delegate: Services['delegate'];
  slots(): number;
  onSlotFreed: () => void;
}

const TICK_MS = 1000;
const CHORES_MS = 30_000;
const AFTER_ERROR_MS = 10_000;
const NOTIFICATIONS_MS = 10_000;

/** The loop: wake, take in, dispatch. Recovery needs no step of its own, since a dead agent's tasks are simply free. */
export class Agent {
  readonly #home: Home;
  readonly #log: Logger;
  readonly #options: AgentOptions;
  readonly #live: LiveConfig;
  readonly #intake: IntakeLoop;
  readonly #dispatcher: Dispatcher;
  readonly #integrator: Integrator;
  readonly #pullRequests: PullRequests;
  readonly #hooks: Hooks;
  readonly #drained: Drained;
  readonly #progress: ProgressPosts;
  readonly #keepSpace: ReturnType<typeof spaceKeeper>;
  readonly #alarm = new Alarm();
  readonly #stop = new AbortController();
  readonly #gateSlots = new Semaphore(() => this.#live.config.gate_concurrency);
  #mustLook = true;
  #hasFailed = false;

  constructor(home: Home, log: Logger, options: AgentOptions) {
    const live = new LiveConfig(home);
    const config = (): LiveConfig['config'] => live.config;
    this.#home = home;
    this.#log = log;
    this.#options = options;
    this.#live = live;
    this.#hooks = new Hooks(home, log, config);
    this.#drained = new Drained(home, options.digester);
    this.#progress = new ProgressPosts(log);
    this.#keepSpace = spaceKeeper(home, log);
    this.#dispatcher = new Dispatcher({
      home,
      log,
      config,
      services: () => this.#services(),
      restMs: options.once ? Infinity : AFTER_ERROR_MS,
      onFinished: (mustLook) => {
        this.#integrator.noteTaskEnded();
        this.#pullRequests.dueAt = 0;
        this.#wake(mustLook);
      },
    });
    const parts = { home, log, live, signal: this.#stop.signal };
    const onFinished = (): void => this.#wake(true);
    this.#integrator = new Integrator({
      ...parts,
      gateSlots: this.#gateSlots,
      quietMs: options.once ? 0 : TICK_MS,
      onFinished,
    });
    this.#pullRequests = new PullRequests({ ...parts, onFinished });
    this.#intake = new IntakeLoop({
      ...parts,
      onAccepted: (folder) => {
        this.#dispatcher.openTasks.update({ folder, generation: 0 });
        if (this.#dispatcher.hasRoom) this.#wake(false);
      },
      onSwept: onFinished,
    });
    if (options.fleet) options.fleet.onSlotFreed = this.#alarm.ring;
  }

  /** Returns whether the agent itself did its job, whatever the verdicts were. */
  async run(): Promise<boolean> {
    const { once } = this.#options;
    await ensureIndexes(createHome(this.#home));
    this.#doChores();
    if (once) await this.#adopt();
    const stopWatching = watchInbox(this.#home, this.#log, () => this.#intake.sweep());
    const timers = [setInterval(() => this.#intake.sweep(), TICK_MS), setInterval(() => this.#doChores(), CHORES_MS)];
    this.#log.info(`${once ? 'Draining' : 'Watching'} ${this.#home.inbox}`);
    this.#intake.sweep();
    // Files that were dropped together should start in their own order, not in the order of their reading.
    await Promise.race([this.#intake.sweeping, sleep(250, null, { ref: false })]);

    while (!this.#stop.signal.aborted) {
      const hasLooked = this.#mustLook;
      const began = performance.now();
      await this.#pass();
      const isDelivering = this.#integrator.working ?? this.#pullRequests.working;
      const isSettled = this.#dispatcher.isIdle && !isDelivering && !this.#intake.isBusy;
      // A paused queue is idle too, but has no room.
      const isEmpty = this.#dispatcher.hasRoom && !this.#dispatcher.isHeldBack && !this.#integrator.isDue;
      if (isSettled && hasLooked && isEmpty) await this.#announceDrained();
      if (once && isSettled) {
        if (hasLooked) break;
        this.#intake.sweep();
      }
      // With thousands of tasks a pass takes time, and passes must leave most of it to the tasks.
      const took = performance.now() - began;
      await (took > 2 ? sleep(Math.min(took, 50)) : yieldTurn());
      await this.#alarm.sleep(CHORES_MS);
    }

    timers.forEach(clearInterval);
    await stopWatching();
    await this.#finish();
    return !once || !(this.#hasFailed || this.#dispatcher.hasFailed || this.#intake.hasFailed);
  }

  /** Ends the running commands, saves their work, and leaves the tasks for the next agent. */
  stop(): void {
    this.#stop.abort();
    this.#dispatcher.stop();
    this.#alarm.ring();
  }

  #wake(mustLook: boolean): void {
    this.#mustLook ||= mustLook;
    this.#alarm.ring();
  }

  async #pass(): Promise<void> {
    await this.#keepSpace(this.#live.config);
    try {
      if (this.#mustLook) {
        this.#mustLook = false;
        await ensureIndexes(this.#home);
        this.#dispatcher.openTasks.refresh();
        this.#dispatcher.routeMail();
      }
      this.#dispatcher.dispatch(this.#options.fleet?.slots() ?? this.#live.config.concurrency);
      if (this.#dispatcher.hasRoom) this.#integrator.startIfDue();
      this.#pullRequests.startIfDue();
      this.#hooks.pump();
    } catch (error) {
      this.#hasFailed = true;
      this.#log.error({ err: error }, 'Cannot schedule');
    }
  }

  async #announceDrained(): Promise<void> {
    if (!this.#live.config.hooks.drained || this.#stop.signal.aborted) return;
    try {
      await this.#drained.announce();
      this.#hooks.pump();
    } catch (error) {
      this.#log.warn({ err: error }, 'Cannot write the digest');
    }
  }

  #services(): Omit<Services, 'onModelHeard'> {
    const { config, sandbox } = this.#live;
    return {
      home: this.#home,
      config,
      sandbox,
      log: this.#log,
      gateSlots: this.#gateSlots,
      delegate: this.#options.fleet?.delegate,
      onEvent: (event, state) => {
        if (isFact(event)) return;
        logTransition(this.#log, state, event.type);
        this.#progress.post(config.progress_url, state);
      },
    };
  }

  #doChores(): void {
    try {
      announceAgent(this.#home);
      if (this.#live.config.hooks.drained) this.#drained.since();
    } catch (error) {
      this.#log.warn({ err: error }, 'Cannot record that this agent is running');
    }
    if (this.#options.once) return;
    void keepHouseIfDue(this.#home, this.#live.config, this.#log);
    void this.#integrator.watchBranches();
    // This reads the whole ledger, so the tasks that waited for the agent to start go first.
    setTimeout(() => void this.#adopt(), TICK_MS).unref();
  }

  async #adopt(): Promise<void> {
    if (this.#stop.signal.aborted) return;
    await retryHandMade(this.#home, this.#live.config, this.#log, this.#stop.signal);
    this.#wake(true);
  }

  async #finish(): Promise<void> {
    const { signal } = this.#stop;
    await Promise.all([
      this.#intake.sweeping,
      this.#dispatcher.drained(),
      this.#integrator.working,
      this.#pullRequests.working,
    ]);
    retireAgent(this.#home);
    if (!signal.aborted) {
      const notified = Promise.all([this.#hooks.drained(), this.#progress.drained()]);
      const patience = sleep(NOTIFICATIONS_MS, null, { signal }).catch(() => {});
      await Promise.all([keepHouseIfDue(this.#home, this.#live.config, this.#log), Promise.race([notified, patience])]);
    }
    this.#stop.abort();
    await this.#hooks.stop();
  }
}
