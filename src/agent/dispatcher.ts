import type { Logger } from 'pino';
import { RemoteOutage } from '../git/remote.ts';
import type { Config } from '../protocol/config.ts';
import { SetAside } from '../runner/asking/breaker.ts';
import { Driver, type DriveOrder } from '../runner/driver.ts';
import type { Services } from '../runner/run.ts';
import { type Home, taskPath } from '../store/home.ts';
import { listMail } from '../store/intake/mailbox.ts';
import { reject } from '../store/intake/reject.ts';
import { WakeLock } from '../system/awake.ts';
import { asDiskFault } from '../system/disk.ts';
import { codeOf, QueueFault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import type { OpenTask } from './open-task.ts';
import { OpenTasks } from './open-tasks.ts';
import { Scheduler } from './schedule.ts';
import { Throttle } from './throttle.ts';

interface Parts {
  home: Home;
  log: Logger;
  config: () => Config;
  services: () => Omit<Services, 'onModelHeard'>;
  /** How long to leave a task alone after an error. */
  restMs: number;
  /** `mustLook` says that the files may hold news which `openTasks` does not. */
  onFinished(mustLook: boolean): void;
}

interface Driving {
  driver: Driver;
  /** Absent for bookkeeping, which takes no slot. */
  task: OpenTask | undefined;
  probe: Probe;
  done: Promise<void>;
}

/** The pauses that a task's run tries out. */
interface Probe {
  queue?: boolean;
  backend?: string;
}

const BOOKKEEPING_AT_ONCE = 8;
const WHILE_HELD_MS = 500;
const AFTER_REMOTE_OUTAGE_MS = 60_000;

/** Starts a driver for each task whose turn it is, and keeps track of those at work. */
export class Dispatcher {
  readonly openTasks: OpenTasks;
  /** Whether a task had to be left because of an error of the agent's own. */
  hasFailed = false;
  /** Whether the last round ran out of tasks before it ran out of slots. */
  hasRoom = true;
  /** Whether a task is due, and waits for a paused backend. */
  isHeldBack = false;
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  readonly #throttle: Throttle;
  readonly #driving = new Map<string, Driving>();
  /** Tasks that another process holds, or that just met an error, and when to look again. */
  readonly #resting = new Map<string, number>();
  /** Tasks that failed at the provider. They wait until another task has had its run, or there is no other. */
  readonly #setAside = new Set<string>();
  readonly #wakeLock = new WakeLock();
  #isStopped = false;
  #knownConfig: Config | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.openTasks = new OpenTasks(parts.home, parts.config);
    this.#scheduler = new Scheduler(this.openTasks, parts.config);
    this.#throttle = new Throttle(parts.home, parts.log);
  }

  get isIdle(): boolean {
    return this.#driving.size === 0;
  }

  /** Brings each waiting reply to its task. */
  routeMail(): void {
    const { home } = this.#parts;
    for (const mail of listMail(home)) {
      const { folder } = mail;
      if (!statOf(taskPath(home, folder))) reject(home, mail, { code: 'invalid_reply', message: `${folder} is gone` });
      else if (this.#isBusy(folder)) this.#driving.get(folder)?.driver.offer(mail);
      else this.#start({ folder, hasSlot: false });
    }
  }

  /** Starts the bookkeeping that is due, and as many tasks as `slots` and any pause allow. */
  dispatch(slots: number): void {
    const paused = this.#throttle.pausedBackends();
    if (paused.size > 0) this.#followConfig();
    const { bookkeeping, ready: due } = this.#scheduler.agenda((folder) => this.#isBusy(folder));
    const running = [...this.#driving.values()].flatMap(({ task }) => task ?? []);
    const probed = new Set([...this.#driving.values()].map(({ probe }) => probe.backend));
    const isUsable = (name: string): boolean =>
      !paused.has(name) || (paused.get(name) === 'probing' && !probed.has(name));
    const canGo = ({ backends }: OpenTask): boolean => backends.length === 0 || backends.some(isUsable);
    const able = due.filter(canGo);
    this.isHeldBack = able.length < due.length;
    const others = able.filter(({ folder }) => !this.#setAside.has(folder));
    let ready = others.length + running.length > 0 ? others : able;
    this.#wakeLock.set(running.length > 0 || (due.length > 0 && this.#throttle.isWorthWaking()));
    const room = Math.max(0, BOOKKEEPING_AT_ONCE - (this.#driving.size - running.length));
    for (const order of bookkeeping.slice(0, room)) this.#start(order);

    this.hasRoom = false;
    const mode = this.#throttle.mode();
    const isProbe = mode === 'probing';
    if (mode === 'closed' || (isProbe && [...this.#driving.values()].some((it) => it.probe.queue))) return;
    if (isProbe && ready.length === 0) this.#throttle.lift();
    const probing = [...paused.keys()].filter(isUsable);
    for (const name of probing) {
      if (!due.some(({ backends }) => backends.includes(name))) this.#throttle.liftBackend(name);
    }
    for (let free = Math.min(slots - running.length, isProbe ? 1 : Infinity); free > 0; free--) {
      const task = this.#scheduler.pick(ready, running, { isProbe: isProbe || probing.length > 0 });
      this.hasRoom = !task;
      if (!task) return;
      running.push(task);
      const first = task.backends.find(isUsable);
      const probe = { queue: isProbe, backend: probing.find((name) => name === first) };
      this.#start({ folder: task.folder, hasSlot: true, generation: task.generation }, task, probe);
      probed.add(probe.backend);
      if (probe.backend) ready = ready.filter(canGo);
    }
  }

  stop(): void {
    this.#isStopped = true;
    for (const { driver } of this.#driving.values()) driver.interrupt();
  }

  async drained(): Promise<void> {
    await Promise.all([...this.#driving.values()].map(({ done }) => done));
    this.#wakeLock.set(false);
  }

  /** A fallback that is added to the config during a pause must reach the tasks that wait. */
  #followConfig(): void {
    const config = this.#parts.config();
    if (config === this.#knownConfig) return;
    this.#knownConfig = config;
    for (const task of Array.from(this.openTasks.tasks.values())) this.openTasks.update(task);
  }

  #isBusy(folder: string): boolean {
    if ((this.#resting.get(folder) ?? Infinity) <= Date.now()) this.#resting.delete(folder);
    return this.#driving.has(folder) || this.#resting.has(folder);
  }

  #start(order: DriveOrder, task?: OpenTask, probe: Probe = {}): void {
    if (this.#isStopped) return;
    const { folder } = order;
    const driver = new Driver({ ...this.#parts.services(), onModelHeard: this.#throttle.onModelHeard }, order);
    const done = this.#drive(driver, probe).then(() => {
      this.#driving.delete(folder);
      if (task) this.openTasks.update(task);
      else this.openTasks.forget(folder);
      this.#parts.onFinished(!task || listMail(this.#parts.home).length > 0);
    });
    this.#driving.set(folder, { driver, task, probe, done });
  }

  async #drive(driver: Driver, probe: Probe): Promise<void> {
    const { folder, hasSlot } = driver.order;
    const rest = (ms: number): unknown => this.#resting.set(folder, Date.now() + ms);
    try {
      if (!(await driver.drive())) rest(WHILE_HELD_MS);
      else if (!this.#isStopped) {
        if (probe.queue) this.#throttle.lift();
        if (probe.backend) this.#throttle.liftBackend(probe.backend);
      }
      if (hasSlot) this.#setAside.clear();
    } catch (caught) {
      const error = asDiskFault(caught) ?? caught;
      if (error instanceof RemoteOutage) {
        this.#parts.log.warn({ task: folder }, `It waits: ${error.message}`);
        rest(Math.max(this.#parts.restMs, AFTER_REMOTE_OUTAGE_MS));
        return;
      }
      if (error instanceof QueueFault) {
        if (error instanceof SetAside) this.#setAside.add(folder);
        else this.#setAside.clear();
        this.#throttle.pause(error);
        // A pause holds back only what needs a slot.
        if (!hasSlot) rest(this.#parts.restMs);
        return;
      }
      this.hasFailed = true;
      this.#parts.log.error({ task: folder, err: error }, 'The task is left as it is');
      rest(codeOf(error) === 'newer_format' ? Infinity : this.#parts.restMs);
    }
  }
}
