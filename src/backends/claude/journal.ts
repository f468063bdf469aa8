import { randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import type { Usage } from '../../protocol/evidence.ts';
import { parseOwn, statOf } from '../../system/files.ts';
import { readLines } from '../../system/lines.ts';
import { oneLine } from '../../system/text.ts';
import type { Answer, Backend, Spending, Turn } from '../backend.ts';
import { type CodexEvent, describeEvent, failedOutput, LONGEST_EVENT } from '../codex/events.ts';

type Entry = CodexEvent | { type: 'spent'; spending: Spending } | { type: 'answered'; answer: Answer };

/** Tells of a run as it goes, and logs it as Codex's events, which `logs`, the page and `undo` read. */
export class Journal {
  spending: Spending | undefined;
  readonly #turn: Turn;
  /** Tokens are counted for each run, since a thread's own total loses those of a run that is killed. */
  readonly #key = randomUUID();

  constructor(turn: Turn) {
    this.#turn = turn;
    // An earlier run may have died in the middle of a line.
    appendFileSync(`${turn.files}events.jsonl`, '\n');
  }

  start(thread: string): void {
    this.#write({ type: 'thread.started', thread_id: thread });
    this.#turn.onThread(thread);
  }

  thinking(): void {
    this.#turn.onActivity('Thinking');
  }

  /** The model's text as `status` may show it. */
  brief(text: string): string {
    return oneLine(this.#turn.redact(text), 120);
  }

  said(text: string): void {
    this.#tell('item.completed', { type: 'agent_message', text });
  }

  running(command: string): void {
    this.#tell('item.started', { type: 'command_execution', command });
  }

  ran(command: string, output: string, isOk: boolean): void {
    const status = isOk ? 'completed' : 'failed';
    this.#tell('item.completed', { type: 'command_execution', command, aggregated_output: output, status });
  }

  edited(path: string): void {
    this.#tell('item.completed', { type: 'file_change', changes: [{ path }] });
  }

  retrying(message: string): void {
    this.#write({ type: 'error', message });
  }

  spent(tokens: Usage): void {
    this.spending = { key: this.#key, tokens };
    this.#write({ type: 'spent', spending: this.spending });
  }

  complete(answer: Answer): void {
    this.#write({ type: 'answered', answer });
  }

  fail(message: string): void {
    this.#write({ type: 'turn.failed', error: { message } });
  }

  #tell(
    type: 'item.started' | 'item.completed',
    item: Omit<Extract<CodexEvent, { item: unknown }>['item'], 'id'>,
  ): void {
    const event = { type, item: { id: '', ...item } };
    this.#write(event);
    const [words, failure] = [describeEvent(event, this.#turn.redact), failedOutput(event)];
    if (words) this.#turn.onActivity(words);
    if (failure) this.#turn.onCommandFailed(failure);
  }

  #write(entry: Entry): void {
    appendFileSync(`${this.#turn.files}events.jsonl`, `${JSON.stringify(entry)}\n`);
  }
}

export async function recall(files: string): ReturnType<Backend['recall']> {
  let answer: Answer | undefined;
  const spent = new Map<string, Spending>();
  if (!statOf(`${files}events.jsonl`)) return { spent: [] };
  await readLines(`${files}events.jsonl`, LONGEST_EVENT, (line) => {
    const entry = parseOwn<Entry>(line);
    if (entry?.type === 'spent') spent.set(entry.spending.key, entry.spending);
    if (entry?.type === 'answered') answer = entry.answer;
  });
  return { answer, spent: [...spent.values()] };
}
