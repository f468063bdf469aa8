import { setImmediate as yieldTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { Driver, type Errand } from '../pipeline/drive.ts';
import type { Services } from '../pipeline/run.ts';
import { createHome, type Home, taskPath } from '../queue/home.ts';
import { listMail } from '../queue/mailbox.ts';
import { ensureIndexes } from '../queue/open-tasks.ts';
import { announceAgent, retireAgent } from '../queue/presence.ts';
import { reject } from '../queue/reject.ts';
import { Alarm } from '../system/alarm.ts';
import { asDiskFault } from '../system/disk.ts';
import { codeOf, QueueFault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { Turns } from '../system/turns.ts';
import { Board } from './board.ts';
import type { Card } from './card.ts';
import { Hooks } from './hooks.ts';
import { isHousekeepingDue, keepHouse } from './housekeeping.ts';
import { IntakeLoop } from './intake.ts';
import { LiveConfig } from './live-config.ts';
import { logTransition } from './log.ts';
import { ProgressPosts } from './progress.ts';
import { Scheduler } from './schedule.ts';
import { Throttle } from './throttle.ts';
import { watchInbox } from './watch.ts';

export interface AgentOptions {
  /** Do what can be done now, and return. */
  once: boolean;
  fleet?: Fleet;
}

/** Has others do the tasks' work, and says how many they can take at once. */
export interface Fleet {
  delegate: Services['delegate'];
  slots(): number;
  onSlotFreed: () => void;
}

const TICK_MS = 1000;
const CHORES_MS = 30_000;
const PAPERWORK_AT_ONCE = 8;
const AFTER_ERROR_MS = 10_000;
const NOTIFICATIONS_MS = 10_000;

/** The loop: wake, take in, schedule. Recovery needs no step of its own, since a dead agent's tasks are simply free. */
export class Agent {
  readonly #home: Home;
  readonly #log: Logger;
  readonly #options: AgentOptions;
  readonly #live: LiveConfig;
  readonly #board: Board;
  readonly #scheduler: Scheduler;
  readonly #throttle: Throttle;
  readonly #intake: IntakeLoop;
  readonly #hooks: Hooks;
  readonly #progress: ProgressPosts;
  readonly #alarm = new Alarm();
  readonly #stop = new AbortController();
  readonly #gateTurns = new Turns(() => this.#live.config.gate_concurrency);
  readonly #driving = new Map<
    string,
    { driver: Driver; card: Card | undefined; isProbe: boolean; done: Promise<void> }
  >();
  /** Tasks that another process holds, or that just met an error, and when to look again. */
  readonly #resting = new Map<string, number>();
  #mustLook = true;
  #housekeeping: Promise<unknown> | undefined;
  #hasFailed = false;

  constructor(home: Home, log: Logger, options: AgentOptions) {
    this.#home = home;
    this.#log = log;
    this.#options = options;
    if (options.fleet) options.fleet.onSlotFreed = this.#alarm.ring;
    this.#live = new LiveConfig(home);
    this.#board = new Board(home, () => this.#live.config);
    this.#scheduler = new Scheduler(this.#board);
    this.#throttle = new Throttle(home, log);
    this.#hooks = new Hooks(home, log, () => this.#live.config);
    this.#progress = new ProgressPosts(log);
    this.#intake = new IntakeLoop({
      home,
      log,
      live: this.#live,
      signal: this.#stop.signal,
      onAccepted: (folder) => {
        this.#board.update({ folder, generation: 0 });
        this.#alarm.ring();
      },
      onSwept: () => {
        this.#mustLook = true;
        this.#alarm.ring();
      },
    });
  }

  /** Returns whether the agent itself did its job, whatever the verdicts were. */
  async run(): Promise<boolean> {
    const { once } = this.#options;
    await ensureIndexes(createHome(this.#home));
    this.#doChores();
    const stopWatching = watchInbox(this.#home, this.#log, () => this.#intake.sweep());
    const timers = [setInterval(() => this.#intake.sweep(), TICK_MS), setInterval(() => this.#doChores(), CHORES_MS)];
    this.#log.info(`${once ? 'Draining' : 'Watching'} ${this.#home.inbox}`);
    this.#intake.sweep();
    // Files that were dropped together should start in their own order, not in the order of their reading.
    await Promise.race([this.#intake.sweeping, sleep(250)]);

    while (!this.#stop.signal.aborted) {
      const hasLooked = this.#mustLook;
      const began = performance.now();
      await this.#pass();
      if (once && this.#driving.size === 0 && !this.#intake.sweeping) {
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
    return !once || !(this.#hasFailed || this.#intake.hasFailed);
  }

  /** Ends the running commands, saves their work, and leaves the tasks for the next agent. */
  stop(): void {
    this.#stop.abort();
    for (const { driver } of this.#driving.values()) driver.interrupt();
    this.#alarm.ring();
  }

  async #pass(): Promise<void> {
    try {
      if (this.#mustLook) {
        this.#mustLook = false;
        await ensureIndexes(this.#home);
        this.#board.refresh();
        this.#routeMail();
      }
      this.#schedule();
      this.#hooks.pump();
    } catch (error) {
      this.#hasFailed = true;
      this.#log.error({ err: error }, 'Cannot schedule');
    }
  }

  #routeMail(): void {
    for (const mail of listMail(this.#home)) {
      if (!statOf(taskPath(this.#home, mail.folder)))
        reject(this.#home, mail, { code: 'invalid_reply', message: `reply_to: the task ${mail.folder} is gone` });
      else if (this.#driving.has(mail.folder)) this.#driving.get(mail.folder)?.driver.offer(mail);
      else if (!this.#isBusy(mail.folder)) this.#start({ folder: mail.folder, hasSlot: false });
    }
  }

  #schedule(): void {
    const { paperwork, ready } = this.#scheduler.agenda((folder) => this.#isBusy(folder));
    const running = [...this.#driving.values()].flatMap(({ card }) => card ?? []);
    for (const errand of paperwork.slice(0, Math.max(0, PAPERWORK_AT_ONCE - (this.#driving.size - running.length))))
      this.#start(errand);

    const mode = this.#throttle.mode();
    const isProbing = (): boolean => [...this.#driving.values()].some(({ isProbe }) => isProbe);
    if (mode === 'probing' && ready.length === 0 && !isProbing()) this.#throttle.lift();
    const slots = this.#options.fleet?.slots() ?? this.#live.config.concurrency;
    while (running.length < slots && (mode === 'open' || (mode === 'probing' && !isProbing()))) {
      const card = this.#scheduler.pick(ready, running, { isProbe: mode === 'probing' });
      if (!card) return;
      running.push(card);
      this.#start({ folder: card.folder, hasSlot: true, generation: card.generation }, card, mode === 'probing');
    }
  }

  #isBusy(folder: string): boolean {
    if (this.#driving.has(folder)) return true;
    const until = this.#resting.size > 0 ? this.#resting.get(folder) : undefined;
    if (until !== undefined && until <= Date.now()) this.#resting.delete(folder);
    return until !== undefined && until > Date.now();
  }

  #start(errand: Errand, card?: Card, isProbe = false): void {
    if (this.#stop.signal.aborted) return;
    const { folder } = errand;
    const driver = new Driver(this.#services(), errand);
    const done = this.#drive(driver, isProbe).then(() => {
      this.#driving.delete(folder);
      if (card) this.#board.update(card);
      else this.#board.forget(folder);
      this.#mustLook ||= !card || listMail(this.#home).length > 0;
      this.#alarm.ring();
    });
    this.#driving.set(folder, { driver, card, isProbe, done });
  }

  async #drive(driver: Driver, isProbe: boolean): Promise<void> {
    const { folder } = driver.errand;
    try {
      if (!(await driver.drive())) this.#resting.set(folder, Date.now() + TICK_MS / 2);
      else if (isProbe && !this.#stop.signal.aborted) this.#throttle.lift();
    } catch (caught) {
      const error = asDiskFault(caught) ?? caught;
      if (error instanceof QueueFault) this.#throttle.pause(error);
      else {
        this.#hasFailed = true;
        this.#log.error({ task: folder, err: error }, 'The task is left as it is');
      }
      const isLeft = !(error instanceof QueueFault) || !driver.errand.hasSlot;
      if (isLeft)
        this.#resting.set(
          folder,
          codeOf(error) === 'newer_format' || this.#options.once ? Infinity : Date.now() + AFTER_ERROR_MS,
        );
    }
  }

  #services(): Services {
    const { config, sandbox } = this.#live;
    return {
      home: this.#home,
      config,
      sandbox,
      log: this.#log,
      gateTurns: this.#gateTurns,
      delegate: this.#options.fleet?.delegate,
      onModelHeard: this.#throttle.lift,
      onTransition: (state, event) => {
        logTransition(this.#log, state, event);
        this.#progress.post(config.progress_url, state);
      },
    };
  }

  #doChores(): void {
    try {
      announceAgent(this.#home);
      if (!this.#options.once) this.#keepHouse();
    } catch (error) {
      this.#log.warn({ err: error }, 'Cannot record that this agent is running');
    }
  }

  #keepHouse(): void {
    if (!isHousekeepingDue(this.#home)) return;
    this.#housekeeping = keepHouse(this.#home, this.#live.config).catch((error: unknown) =>
      this.#log.warn({ err: error }, 'Housekeeping failed'),
    );
  }

  async #finish(): Promise<void> {
    const isStopped = this.#stop.signal.aborted;
    await Promise.all([this.#intake.sweeping, ...[...this.#driving.values()].map(({ done }) => done)]);
    retireAgent(this.#home);
    if (!isStopped) {
      this.#keepHouse();
      const notified = Promise.all([this.#hooks.drained(), this.#progress.drained()]);
      await Promise.all([
        this.#housekeeping,
        Promise.race([notified, sleep(NOTIFICATIONS_MS, null, { signal: this.#stop.signal }).catch(() => {})]),
      ]);
    }
    this.#stop.abort();
    await this.#hooks.stop();
  }
}
