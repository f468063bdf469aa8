import { join } from 'node:path';
import type { Job } from 'bullmq';
import type { GitPlace } from '../git/git.ts';
import { listKept } from '../runner/saving/uncommitted.ts';
import { listFolder, readSlice, statOf } from '../system/files.ts';
import { type TaskEvent, WorkEvent } from '../task/events.ts';
import { isFact } from '../task/facts.ts';
import type { Update } from './messages.ts';
import { packCommits } from './packs.ts';

const MIB = 2 ** 20;
/** Past this much of one log, only its last part is sent. */
const LOG_HEAD = 4 * MIB;
const LOG_TAIL = MIB;

/** Sends a job's events, commits and files to the hub, in order, without holding the work up. */
export class Reporter {
  /** Settles when everything so far is sent. It rejects once the job is gone. */
  sent: Promise<void> = Promise.resolve();
  readonly #job: Job;
  readonly #worker: string;
  readonly #paths: { here: string; hub: string };
  readonly #store: GitPlace;
  readonly #files = new Map<string, number>();
  readonly #base: string;
  #unsent: WorkEvent[] = [];

  constructor(job: Job, worker: string, paths: { here: string; hub: string }, store: GitPlace, base: string) {
    this.#job = job;
    this.#worker = worker;
    this.#paths = paths;
    this.#store = store;
    this.#base = base;
  }

  ask(lacks: Update['lacks']): void {
    this.#queue(async () => ({ lacks, events: [], files: [] }));
  }

  /** A transition is sent at once, with the facts before it. The worker's own pids, branches and pauses stay here. */
  add(given: TaskEvent): void {
    const event = WorkEvent.safeParse(
      given.type === 'command_started' ? { type: 'activity', words: `Running ${given.name}` } : given,
    ).data;
    if (!event) return;
    this.#unsent = [...this.#unsent.filter(({ type }) => type !== 'activity'), event];
    if (!isFact(event)) this.flush({ withLogEnds: true });
  }

  /** Sends whatever is new. */
  flush({ withLogEnds = false } = {}): void {
    const events = this.#unsent.splice(0);
    this.#queue(async () => {
      const commits = events.flatMap((event) => (event.type === 'committed' ? [event.commit] : []));
      const pack = commits.length > 0 ? await packCommits(this.#store, commits, [this.#base]) : undefined;
      const files = this.#newFiles(withLogEnds);
      return events.length > 0 || files.length > 0 ? { events, pack, files } : undefined;
    });
  }

  #queue(compose: () => Promise<Omit<Update, 'worker'> | undefined>): void {
    this.sent = this.sent.then(async () => {
      const update = await compose();
      if (!update) return;
      // The paths of logs in the state become those of their copies at the hub.
      const [here, hub] = [this.#paths.here, this.#paths.hub].map((path) => JSON.stringify(path).slice(1, -1));
      await this.#job.updateProgress(
        await this.#job.log(
          JSON.stringify({ worker: this.#worker, ...update }).replaceAll(here ?? '', () => hub ?? ''),
        ),
      );
    });
    this.sent.catch(() => {});
  }

  #newFiles(withLogEnds: boolean): Update['files'] {
    const { here } = this.#paths;
    const paths = listFolder(here)
      .filter((name) => name.startsWith('attempt-'))
      .flatMap((attempt) => {
        const records = listFolder(join(here, attempt)).filter((name) => /\.(log|jsonl?|md)$/.test(name));
        return [...records, ...listKept(join(here, attempt))].map((name) => `${attempt}/${name}`);
      });
    return paths.flatMap((path) => {
      const stats = statOf(join(here, path));
      const append = /^[^/]*\/[^/]*\.(log|jsonl)$/.test(path);
      const [before = 0, now = 0] = [this.#files.get(path), append ? stats?.size : stats?.mtimeMs];
      if (!stats?.isFile() || now === before || (append && now > LOG_HEAD && !withLogEnds)) return [];
      this.#files.set(path, now);
      const data = append ? grownPart(join(here, path), before, now) : readSlice(join(here, path), 0, stats.size);
      return [{ path, append, data: data.toString('base64') }];
    });
  }
}

/** What a log has gained between two sizes, less whatever lies between its head and its tail. */
function grownPart(log: string, before: number, now: number): Buffer {
  const slice = (from: number, to: number): Buffer => readSlice(log, from, to - from);
  const [headEnd, tailStart] = [Math.max(before, LOG_HEAD), now - LOG_TAIL];
  if (tailStart <= headEnd) return slice(before, now);
  const gap = Buffer.from(`\n[the worker left out ${tailStart - headEnd} bytes here]\n`);
  return Buffer.concat([slice(before, headEnd), gap, slice(tailStart, now)]);
}
