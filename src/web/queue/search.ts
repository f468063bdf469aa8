import { basename } from 'node:path';
import type { State } from '../../protocol/state.ts';
import type { AcceptedTask } from '../../protocol/task.ts';
import { type Home, taskPath } from '../../store/home.ts';
import type { Row } from '../../store/indexes/ledger.ts';
import { readCache } from '../../system/files.ts';

/** Reading stops this often to let requests through. */
const SLICE_MS = 8;

/** The text that a search looks through, read ahead so that no search has to open a file. */
export class SearchIndex {
  readonly #home: Home;
  readonly #texts = new Map<string, { updated_at: string; text: string }>();
  #unread: Row[] = [];

  constructor(home: Home) {
    this.#home = home;
  }

  get isComplete(): boolean {
    return this.#unread.length === 0;
  }

  /** Starts to read the tasks that are new or have changed, in the order given. */
  update(rows: Row[]): void {
    const wasIdle = this.isComplete;
    this.#unread = rows.filter((row) => this.#texts.get(row.folder)?.updated_at !== row.updated_at).reverse();
    if (wasIdle) this.#readSlice();
  }

  /** The rows that hold every word of `filter`. A task that is not read yet is judged by its row. */
  search(rows: Row[], filter: string): Row[] {
    const words = fold(filter).split(/\s+/).filter(Boolean);
    if (words.length === 0) return rows;
    return rows.filter((row) => {
      const text = this.#texts.get(row.folder)?.text ?? textOf(row);
      return words.every((word) => text.includes(word));
    });
  }

  #readSlice(): void {
    const end = performance.now() + SLICE_MS;
    for (let row; performance.now() < end && (row = this.#unread.pop());) {
      this.#texts.set(row.folder, { updated_at: row.updated_at, text: textOf(row, this.#readMore(row.folder)) });
    }
    if (!this.isComplete) setImmediate(() => this.#readSlice());
  }

  /** There may be thousands of records, so they are not validated. */
  #readMore(folder: string): (string | undefined)[] {
    try {
      const task = readCache<Partial<AcceptedTask>>(taskPath(this.#home, folder, 'task.json'));
      const state = readCache<Partial<State>>(taskPath(this.#home, folder, 'state.json'));
      // The first format kept the change at the top of the state.
      const work = state?.work ?? (state as Partial<State['work']> | undefined);
      return [task?.prompt, ...(work?.change?.files ?? [])];
    } catch {
      // A damaged task is still found by its row, and says what is wrong when it is opened.
      return [];
    }
  }
}

function textOf({ task_id, title, repo, branch, reason }: Row, more: (string | undefined)[] = []): string {
  return fold([task_id, title, repo && basename(repo), branch, reason?.message, ...more].filter(Boolean).join('\n'));
}

function fold(text: string): string {
  return text.normalize('NFC').toLowerCase();
}
