import { join } from 'node:path';
import type { Result, Review, Verdict } from '../../protocol/answers.ts';
import type { Gates } from '../../protocol/evidence.ts';
import type { State } from '../../protocol/state.ts';
import { type Home, taskPath } from '../../store/home.ts';
import { attemptPath } from '../../store/tasks/attempts.ts';
import { readHistory, readState, type Remarks, requireTask, type Transition } from '../../store/tasks/records.ts';
import { readCache, statOf } from '../../system/files.ts';

/** One thing that happened to a task. The page counts attempts from 1, and so does `number`. */
export type Entry = { at: string } & (
  | {
      kind: 'attempt';
      number: number;
      backend?: string;
      /** Absent while it runs. */
      ended?: string;
      gates?: { name: string; passed: boolean }[];
      review?: Verdict;
    }
  | ({ kind: 'stop'; verdict: Verdict | null; message: string } & Pick<Remarks, 'questions' | 'plan'>)
  | { kind: 'reply'; reply: Remarks['reply'] }
  | { kind: 'note'; text: string }
);
export type AttemptEntry = Extract<Entry, { kind: 'attempt' }>;

export interface Story {
  entries: Entry[];
  /** The texts of replies that an older intray left out of the history. */
  earlier_notes: string[];
}

/** What the executor, the gates and the reviewer last said in one attempt. */
export interface AttemptRecord {
  result?: Result;
  gates?: Gates;
  review?: Review & { by: string };
}

const NOTES: Record<string, string> = {
  accepted: 'The task was accepted.',
  adopted: 'Commits made by hand were taken in.',
  interrupted: 'The task was interrupted.',
  unblocked: 'What the task depends on has passed.',
  rebuilt: 'The state was damaged, and has been rebuilt.',
};

/** Every attempt, stop and reply of a task, oldest first. */
export function readStory(home: Home, id: string): Story {
  const folder = requireTask(home, id);
  const state = readState(home, folder);
  const entries = entriesOf(withoutUnapplied(readHistory(home, folder), state)).map((entry): Entry => {
    if (entry.kind !== 'attempt') return entry;
    const { gates, review } = recordOf(home, folder, entry.number);
    return {
      ...entry,
      backend: (entry.number === state.attempt + 1 && state.executor.backend) || entry.backend,
      gates: gates?.results.map(({ name, passed }) => ({ name, passed })),
      review: review?.criteria.some(({ status }) => status === 'FAIL') ? 'FAIL' : review?.verdict,
    };
  });
  const replies = entries.flatMap((entry) => (entry.kind === 'reply' ? [entry.reply] : []));
  const kept = replies.filter((reply) => reply?.text && reply.action !== 'reject' && reply.action !== 'cancel');
  const { notes } = state.lead;
  return { entries, earlier_notes: notes.slice(0, Math.max(0, notes.length - kept.length)) };
}

/** Changes whenever the story may have, and costs one `stat` however long the story is. */
export function storyVersion(home: Home, folder: string, { state, lead, executor }: State): string {
  const size = statOf(taskPath(home, folder, 'history.jsonl'))?.size;
  return [size, state, lead.replies.length, executor.backend].join('-');
}

export function readAttempt(home: Home, id: string, number: number): AttemptRecord {
  return recordOf(home, requireTask(home, id), number);
}

function recordOf(home: Home, folder: string, number: number): AttemptRecord {
  const path = attemptPath(home, folder, number - 1);
  return {
    result: readCache(join(path, 'result.json')),
    gates: readCache(join(path, 'gates.json')),
    review: readCache(join(path, 'review.json')),
  };
}

/** The history is written before the state, so a crash can leave a reply in it that never took effect. */
function withoutUnapplied(history: Transition[], { lead }: State): Transition[] {
  const rebuiltAt = history.findLastIndex(({ event }) => event === 'rebuilt');
  return history.filter(({ reply }, index) => !reply || index < rebuiltAt || lead.replies.includes(reply.key));
}

/** A step that a crash made the agent repeat is in the history twice. It has the same key, so it is told once. */
function entriesOf(history: Transition[]): Entry[] {
  const entries = new Map<string, Entry>();
  const attempts = new Map<number, AttemptEntry>();
  let [round, previous] = ['', 0];
  for (const line of history) {
    const { at, event, attempt, verdict, reason, reply, handover } = line;
    const running = attempts.get(previous);
    if (running && attempt >= previous) {
      running.backend = handover?.from ?? line.backend ?? running.backend;
      if (event === 'reported') running.ended = describeStop(line);
      else if (attempt > previous && event !== 'replied') running.ended = describeRepair(line);
    }
    // A crash has taken back the step that began the later attempt.
    if (attempt < previous) {
      attempts.delete(previous);
      entries.delete(`attempt ${previous}`);
    }
    previous = attempt;

    if (event === 'replied' || event === 'unblocked') round = reply?.key ?? at;
    const note = handover ? `${handover.from} handed over to ${handover.to}: ${handover.reason.message}` : NOTES[event];
    if (note) entries.set(`note ${round} ${attempt} ${note}`, { kind: 'note', at, text: note });
    if (event === 'replied') entries.set(`reply ${round}`, { kind: 'reply', at, reply });
    if (event === 'reported') {
      const { questions, plan } = line;
      const message = reason?.message ?? line.activity;
      entries.set(`stop ${round} ${verdict} ${message}`, { kind: 'stop', at, verdict, message, questions, plan });
    }
    if (line.state === 'running' && line.phase === 'execute' && !attempts.has(attempt)) {
      const begun: AttemptEntry = { kind: 'attempt', at, number: attempt + 1 };
      attempts.set(attempt, begun);
      entries.set(`attempt ${attempt}`, begun);
    }
  }
  return [...entries.values()];
}

function describeStop({ verdict, state, reason }: Transition): string {
  if (verdict === 'PASS') return 'Passed';
  if (state === 'waiting') return 'Stopped to ask you';
  return reason ? `Stopped: ${reason.code.replaceAll('_', ' ')}` : 'Stopped';
}

function describeRepair({ handover, repair, event }: Transition): string {
  if (handover) return `Handed over to ${handover.to}: ${handover.reason.code.replaceAll('_', ' ')}`;
  if (repair) return `Sent back for repair: ${repair.replaceAll('_', ' ')}`;
  // An older history has no cause, but it does say which step came last.
  return `Sent back${event === 'gated' ? ' after the gates' : event === 'reviewed' ? ' after the review' : ''}`;
}
