import type { Logger } from 'pino';
import { Driver, type Errand } from '../pipeline/drive.ts';
import type { Services } from '../pipeline/run.ts';
import type { Config } from '../protocol/config.ts';
import { type Home, taskPath } from '../queue/home.ts';
import { listMail } from '../queue/mailbox.ts';
import { reject } from '../queue/reject.ts';
import { asDiskFault } from '../system/disk.ts';
import { codeOf, QueueFault } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { Board } from './board.ts';
import type { Card } from './card.ts';
import { Scheduler } from './schedule.ts';
import { Throttle } from './throttle.ts';

interface Parts {
  home: Home;
  log: Logger;
  config: () => Config;
  services: () => Omit<Services, 'onModelHeard'>;
  /** How long to leave a task alone after an error. */
  restMs: number;
  /** `mustLook` says that the files may hold news which the board does not. */
  onFinished(mustLook: boolean): void;
}

interface Driving {
  driver: Driver;
  /** Absent for paperwork, which takes no slot. */
  card: Card | undefined;
  isProbe: boolean;
  done: Promise<void>;
}

const PAPERWORK_AT_ONCE = 8;
const WHILE_HELD_MS = 500;

/** Starts a driver for each task whose turn it is, and keeps track of those at work. */
export class Dispatcher {
  readonly board: Board;
  /** Whether a task had to be left because of an error of the agent's own. */
  hasFailed = false;
  /** Whether the last round ran out of tasks before it ran out of slots. */
  hasRoom = true;
  readonly #parts: Parts;
  readonly #scheduler: Scheduler;
  readonly #throttle: Throttle;
  readonly #driving = new Map<string, Driving>();
  /** Tasks that another process holds, or that just met an error, and when to look again. */
  readonly #resting = new Map<string, number>();
  #isStopped = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.board = new Board(parts.home, parts.config);
    this.#scheduler = new Scheduler(this.board);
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

  /** Starts the paperwork that is due, and as many tasks as `slots` and any pause allow. */
  dispatch(slots: number): void {
    const { paperwork, ready } = this.#scheduler.agenda((folder) => this.#isBusy(folder));
    const running = [...this.#driving.values()].flatMap(({ card }) => card ?? []);
    const room = Math.max(0, PAPERWORK_AT_ONCE - (this.#driving.size - running.length));
    for (const errand of paperwork.slice(0, room)) this.#start(errand);

    this.hasRoom = false;
    const mode = this.#throttle.mode();
    const isProbe = mode === 'probing';
    if (mode === 'closed' || (isProbe && [...this.#driving.values()].some((it) => it.isProbe))) return;
    if (isProbe && ready.length === 0) this.#throttle.lift();
    for (let free = Math.min(slots - running.length, isProbe ? 1 : Infinity); free > 0; free--) {
      const card = this.#scheduler.pick(ready, running, { isProbe });
      this.hasRoom = !card;
      if (!card) return;
      running.push(card);
      this.#start({ folder: card.folder, hasSlot: true, generation: card.generation }, card, isProbe);
    }
  }

  stop(): void {
    this.#isStopped = true;
    for (const { driver } of this.#driving.values()) driver.interrupt();
  }

  async drained(): Promise<void> {
    await Promise.all([...this.#driving.values()].map(({ done }) => done));
  }

  #isBusy(folder: string): boolean {
    if ((this.#resting.get(folder) ?? Infinity) <= Date.now()) this.#resting.delete(folder);
    return this.#driving.has(folder) || this.#resting.has(folder);
  }

  #start(errand: Errand, card?: Card, isProbe = false): void {
    if (this.#isStopped) return;
    const { folder } = errand;
    const driver = new Driver({ ...this.#parts.services(), onModelHeard: this.#throttle.lift }, errand);
    const done = this.#drive(driver, isProbe).then(() => {
      this.#driving.delete(folder);
      if (card) this.board.update(card);
      else this.board.forget(folder);
      this.#parts.onFinished(!card || listMail(this.#parts.home).length > 0);
    });
    this.#driving.set(folder, { driver, card, isProbe, done });
  }

  async #drive(driver: Driver, isProbe: boolean): Promise<void> {
    const { folder, hasSlot } = driver.errand;
    const rest = (ms: number): unknown => this.#resting.set(folder, Date.now() + ms);
    try {
      if (!(await driver.drive())) rest(WHILE_HELD_MS);
      else if (isProbe && !this.#isStopped) this.#throttle.lift();
    } catch (caught) {
      const error = asDiskFault(caught) ?? caught;
      if (error instanceof QueueFault) {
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
