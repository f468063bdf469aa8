import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Config } from '../../protocol/config.ts';
import { kindOf } from '../../protocol/outcome.ts';
import type { Taken } from '../../store/handover.ts';
import type { Home } from '../../store/home.ts';
import { type Notice, readNotice, saveNotice, takeNotices } from '../../store/outbox/notices.ts';
import { remove, toJson } from '../../system/files.ts';
import { supervise } from '../../system/process/supervise.ts';

const AT_ONCE = 4;
const TIMEOUT_SECONDS = 120;
const MOST_TRIES = 5;
const FIRST_RETRY_MS = 10_000;

/** Runs the config's hooks. A notice stays on disk until its hook has succeeded, so each runs at least once. */
export class Hooks {
  readonly #home: Home;
  readonly #log: Logger;
  readonly #config: () => Config;
  readonly #running = new Map<string, Promise<void>>();
  readonly #stop = new AbortController();

  constructor(home: Home, log: Logger, config: () => Config) {
    this.#home = home;
    this.#log = log;
    this.#config = config;
  }

  /** Starts whatever is due. */
  pump(): void {
    if (this.#stop.signal.aborted || this.#running.size >= AT_ONCE || Object.keys(this.#config().hooks).length === 0) {
      return;
    }
    for (const file of takeNotices(this.#home)) {
      if (this.#running.size >= AT_ONCE) return;
      if (this.#running.has(file.key)) continue;
      const notice = readNotice(file);
      if (!notice) remove(file.path);
      else if (notice.not_before <= Date.now()) this.#running.set(file.key, this.#send(file, notice));
    }
  }

  async drained(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  /** Ends the hooks that are running. Their notices stay for the next agent. */
  stop(): Promise<void> {
    this.#stop.abort(new Error('The agent is stopping'));
    return this.drained();
  }

  async #send(file: Taken, notice: Notice): Promise<void> {
    const task = 'outcome' in notice ? notice.outcome.task_id : undefined;
    try {
      const failures = (await this.#run(notice)) ? 0 : notice.failures + 1;
      if (failures > 0) {
        this.#log.warn(
          { task },
          `The ${eventOf(notice)} hook failed (try ${failures} of ${MOST_TRIES}); see hooks.log`,
        );
      }
      if (failures === 0 || failures >= MOST_TRIES) remove(file.path);
      else saveNotice(file, { ...notice, failures, not_before: Date.now() + FIRST_RETRY_MS * 4 ** (failures - 1) });
      this.#running.delete(file.key);
      this.pump();
    } catch (error) {
      this.#running.delete(file.key);
      if (!this.#stop.signal.aborted) this.#log.warn({ task, err: error }, 'A hook could not run');
    }
  }

  async #run(notice: Notice): Promise<boolean> {
    const kind = eventOf(notice);
    const outcome = 'outcome' in notice ? notice.outcome : undefined;
    const hook = this.#config().hooks[kind];
    if (!hook) return true;
    const env = {
      ...process.env,
      INTRAY_HOME: this.#home.root,
      INTRAY_EVENT: kind,
      INTRAY_FILE: notice.path,
      INTRAY_TASK_ID: outcome?.task_id ?? '',
      INTRAY_VERDICT: outcome?.verdict ?? '',
    };
    const argv = typeof hook === 'string' ? ['/bin/sh', '-c', hook] : hook;
    const command = {
      argv,
      cwd: this.#home.root,
      env,
      input: toJson('digest' in notice ? notice.digest : outcome),
      log: join(this.#home.agent, 'hooks.log'),
      timeoutSeconds: TIMEOUT_SECONDS,
    };
    return (await supervise('hook', command, { signal: this.#stop.signal, onSpawn() {} })).exitCode === 0;
  }
}

function eventOf(notice: Notice): keyof Config['hooks'] {
  return 'outcome' in notice ? kindOf(notice.outcome) : 'drained';
}
