import type { Landing, LandingRun, LandReport, LandResult } from '../../protocol/landing.ts';
import { newKey } from '../../store/handover.ts';
import type { Home } from '../../store/home.ts';
import {
  expireRuns,
  hasMark,
  listRuns,
  markRun,
  readRunTasks,
  type RunTasks,
  touchRun,
  writeRun,
} from '../../store/queue/landing-runs.ts';
import { groupBy } from '../../system/collections.ts';
import { Fault, messageOf } from '../../system/errors.ts';

const POLL_MS = 250;

/** Keeps the record of one landing in step with it, and stops the landing when another process asks for that. */
export class LandingRecorder {
  readonly id = newKey();
  readonly signal: AbortSignal;
  readonly #stop = new AbortController();
  readonly #home: Home;
  readonly #tasks: RunTasks;
  #run: LandingRun;

  constructor(
    home: Home,
    order: Omit<RunTasks, 'landings'>,
    { preview, again, signal }: Pick<LandingRun, 'preview' | 'again'> & { signal: AbortSignal | undefined },
  ) {
    this.#home = home;
    this.#tasks = { ...order, landings: [] };
    this.signal = AbortSignal.any([this.#stop.signal, ...(signal ? [signal] : [])]);
    const targets = groupBy(order.tasks, ({ repo, branch }) => `${repo} ${branch}`).values();
    this.#run = {
      id: this.id,
      preview,
      state: 'running',
      started_at: new Date().toISOString(),
      finished_at: null,
      tasks: order.tasks.length,
      targets: [...targets].flatMap(([{ repo, branch }]) => (repo && branch ? { repo, branch } : [])),
      results: {},
      message: 'Starting',
      again,
    };
    if (!preview) dismissTakenUp(home, order.tasks);
    writeRun(home, this.#run, this.#tasks);
  }

  /** Runs the landing, and records how it ends. */
  async follow(land: () => Promise<LandReport>): Promise<LandReport> {
    const timer = setInterval(() => {
      touchRun(this.#home, this.id);
      if (!hasMark(this.#home, this.id, 'stop')) return;
      this.#stop.abort(new Fault('interrupted', 'The landing was stopped from the review page'));
    }, POLL_MS);
    const end = (state: LandingRun['state'], message: string): void =>
      this.#update({ state, message, finished_at: new Date().toISOString() });
    try {
      const report = await land();
      end('finished', '');
      return report;
    } catch (error) {
      if (this.signal.aborted) end('stopped', 'It was stopped before it had finished.');
      else end('failed', `${messageOf(error)} ${(error instanceof Fault && error.cure) || ''}`.trim());
      throw error;
    } finally {
      clearInterval(timer);
      expireRuns(this.#home);
    }
  }

  say(words: string): void {
    // An indented line names a command of the step before it.
    const step = words.startsWith(' ') ? `${this.#run.message.split(': ')[0]}: ` : '';
    this.#update({ message: step + words.trim() });
  }

  /** Each branch is recorded as it ends, since it stays moved if the landing is then stopped. */
  add(landing: Landing): void {
    this.#tasks.landings.push(landing);
    const results: Partial<Record<LandResult['result'], number>> = { ...this.#run.results };
    for (const { result } of landing.tasks) results[result] = (results[result] ?? 0) + 1;
    this.#update({ results }, this.#tasks);
  }

  #update(change: Partial<LandingRun>, tasks?: RunTasks): void {
    this.#run = { ...this.#run, ...change };
    writeRun(this.#home, this.#run, tasks);
  }
}

/** An interrupted landing needs no more attention once another takes up one of its tasks. */
function dismissTakenUp(home: Home, tasks: RunTasks['tasks']): void {
  const ids = new Set(tasks.map(({ task_id }) => task_id));
  for (const { id, state } of listRuns(home)) {
    if (state !== 'interrupted') continue;
    if (readRunTasks(home, id).tasks.some(({ task_id }) => ids.has(task_id))) markRun(home, id, 'dismissed');
  }
}
