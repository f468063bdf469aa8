import { join } from 'node:path';
import type { Job } from 'bullmq';
import type { GitPlace } from '../git/git.ts';
import { commitOf, type State } from '../protocol/state.ts';
import { listFolder, readSlice, statOf } from '../system/files.ts';
import type { Update } from './messages.ts';
import { packCommits } from './packs.ts';

const MIB = 2 ** 20;
/** Past this much of one log, only its last part is sent. */
const LOG_HEAD = 4 * MIB;
const LOG_TAIL = MIB;

/** Sends a job's transitions, commits and files to the hub, in order, without holding the work up. */
export class Reporter {
  /** Settles when everything so far is sent. It rejects once the job is gone. */
  sent: Promise<void> = Promise.resolve();
  readonly #job: Job;
  readonly #worker: string;
  readonly #paths: { here: string; hub: string };
  readonly #store: GitPlace;
  readonly #files = new Map<string, number>();
  #commit: string | null;
  #lastState: State | undefined;

  constructor(job: Job, worker: string, paths: { here: string; hub: string }, store: GitPlace, commit: string | null) {
    this.#job = job;
    this.#worker = worker;
    this.#paths = paths;
    this.#store = store;
    this.#commit = commit;
  }

  ask(lacks: Update['lacks']): void {
    this.#queue(async () => ({ lacks, files: [] }));
  }

  /** With an `event` it is a transition; without, it is sent only if there is news. */
  report(state: State, event?: string): void {
    this.#queue(async () => {
      const commit = commitOf(state);
      const isNew = commit && commit !== this.#commit;
      const pack = isNew ? await packCommits(this.#store, [commit], [state.base?.commit ?? '']) : undefined;
      const files = this.#newFiles(event !== undefined);
      if (!event && state === this.#lastState && files.length === 0) return undefined;
      [this.#commit, this.#lastState] = [commit, state];
      return { state, event, pack, files };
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

  #newFiles(isTransition: boolean): Update['files'] {
    const { here } = this.#paths;
    const paths = listFolder(here)
      .filter((name) => name.startsWith('attempt-'))
      .flatMap((attempt) => listFolder(join(here, attempt)).map((name) => `${attempt}/${name}`));
    return paths
      .filter((path) => /\.(log|jsonl?|md)$/.test(path))
      .flatMap((path) => {
        const stats = statOf(join(here, path));
        const append = /\.(log|jsonl)$/.test(path);
        const [before = 0, now = 0] = [this.#files.get(path), append ? stats?.size : stats?.mtimeMs];
        if (!stats?.isFile() || now === before || (append && now > LOG_HEAD && !isTransition)) return [];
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
