import { appendFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { Reason, SignedPlan } from '../../protocol/evidence.ts';
import { SCHEMA_VERSION, STATE_VERSION } from '../../protocol/format.ts';
import { foldersFor, safeName } from '../../protocol/names.ts';
import { isObject, refuseNewerFormat } from '../../protocol/reading/lenient.ts';
import type { Reply } from '../../protocol/reply.ts';
import { type Base, commitOf, HANDOFF, State } from '../../protocol/state.ts';
import { AcceptedTask } from '../../protocol/task.ts';
import { codeOf, Fault, messageOf } from '../../system/errors.ts';
import { listPaths, parseOwn, readCache, readText, remove, statOf, tryRename, writeJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { type Home, ORIGINAL, taskPath } from '../home.ts';
import { migrateState } from './migrate.ts';

const READ_TRIES = 4;
const FAULTS_OF_THE_FILE = ['EISDIR', 'EACCES', 'ELOOP', 'ERR_STRING_TOO_LONG', 'ERR_FS_FILE_TOO_LARGE'];

/** One line of `history.jsonl`. */
export type Transition = Pick<State, 'state' | 'phase' | 'progress' | 'attempt' | 'verdict' | 'activity'> & {
  schema_version: number;
  at: string;
  event: string;
  commit: string | null;
  branch: State['work']['branch'];
  base?: Base | null;
} & Remarks;

/** What a line of the history keeps that the state forgets. Lines that an older intray wrote have none of it. */
export interface Remarks {
  /** The executor's backend until this transition. */
  backend?: string;
  /** The problem that ended an attempt and began a repair. */
  repair?: string;
  handover?: NonNullable<State['executor']['handovers']>[number];
  /** Why the task stopped, what it asked, and the plan that was to be approved. */
  reason?: Reason;
  questions?: string[];
  plan?: SignedPlan;
  /** `key` is the same each time that a crash has the reply applied again. */
  reply?: { key: string } & Pick<Reply, 'action' | 'text' | 'options' | 'plan' | 'review'>;
}

/** The folder of the task with this id. The folder's own name is accepted too. */
export function findTask(home: Home, id: string): string | undefined {
  const wanted = id.normalize('NFC');
  const found = foldersFor(wanted).find((folder) => {
    if (!statOf(taskPath(home, folder))) return false;
    // On a case-insensitive disk the folder may be another task's. A damaged record is given the benefit of the doubt.
    return (readCache<{ task_id?: string }>(taskPath(home, folder, 'task.json'))?.task_id ?? wanted) === wanted;
  });
  return found ?? (/^[^/\0]{1,100}\+[0-9a-f]{10}$/.test(id) && statOf(taskPath(home, id)) ? id : undefined);
}

export function requireTask(home: Home, id: string): string {
  const folder = findTask(home, id);
  if (!folder) throw unknownTask(home, id);
  return folder;
}

export function unknownTask(home: Home, id: string): Fault {
  if (safeName(id) === id && statOf(join(home.outbox, id, ORIGINAL))) {
    const cure = `Drop a mended copy into the inbox. To take it off the lists, delete ${join(home.outbox, id)}.`;
    return new Fault('unknown_task', `"${id}" is a file that was rejected, and no task`, cure);
  }
  return new Fault('unknown_task', `There is no task "${id}" in ${home.root}`, '`intray status` lists the tasks.');
}

export function readTask(home: Home, folder: string): AcceptedTask {
  const path = taskPath(home, folder, 'task.json');
  return parseRecord(AcceptedTask, readRecord(path), path);
}

export function readState(home: Home, folder: string): State {
  const path = taskPath(home, folder, 'state.json');
  const { checksum, ...stored } = readRecord(path, STATE_VERSION);
  // The state holds the evidence that a PASS rests on, so an edit to it cannot be taken on trust.
  if (checksum !== digest(stored)) throw damaged(path, 'was edited by hand');
  return parseRecord(State, migrateState(stored), path);
}

export function initialState(taskId: string, at: string, waitingFor: string | null = null): State {
  return {
    schema_version: STATE_VERSION,
    task_id: taskId,
    state: 'pending',
    phase: 'prepare',
    progress: 0,
    attempt: 0,
    verdict: null,
    reason: null,
    waiting_for: waitingFor,
    accepted_at: at,
    started_at: null,
    updated_at: at,
    finished_at: null,
    owner: null,
    command: null,
    worker: null,
    activity: 'Accepted',
    request: null,
    work: { base: null, plan: null, commits: [], change: null, branch: null },
    evidence: null,
    executor: { instruction: HANDOFF, has_begun: false, thread_id: null, repairs: [], stuck: false, hidden_paths: [] },
    lead: { requests_made: 0, approvals: [], notes: [], replies: [], options: {} },
    usage: {},
    idle_ms: 0,
    deaths: 0,
    job: null,
  };
}

/** Writes the state in a task's folder. Intake writes the first; every later one comes from the runner's `StateWriter`. */
export function writeState(folderPath: string, state: State, options?: { flushFolder: boolean }): void {
  // Parsing reorders the fields, and a person wants to find these first.
  const { schema_version, task_id, ...rest } = state;
  const ordered = { schema_version, task_id, ...rest };
  writeJson(join(folderPath, 'state.json'), { ...ordered, checksum: digest(ordered) }, options);
}

export function appendHistory(folderPath: string, state: State, event: string, remarks: Remarks = {}): void {
  const { phase, progress, attempt, verdict, activity, work } = state;
  const transition: Transition = {
    schema_version: SCHEMA_VERSION,
    at: state.updated_at,
    event,
    state: state.state,
    phase,
    progress,
    attempt,
    verdict,
    activity,
    commit: commitOf(state),
    branch: work.branch,
    ...(event === 'prepared' && { base: work.base }),
    ...remarks,
  };
  // The lead's words must survive a power cut, as the state that follows from them does.
  appendFileSync(join(folderPath, 'history.jsonl'), `${JSON.stringify(transition)}\n`, {
    flush: Boolean(remarks.reply),
  });
}

/** Keeps a damaged state for a person to read, and returns its new name. */
export function setStateAside(home: Home, folder: string): string {
  const name = `state.damaged-${Date.now()}.txt`;
  tryRename(taskPath(home, folder, 'state.json'), taskPath(home, folder, name));
  return name;
}

/** Removes what atomic writes that were cut short left in a task's folder. */
export function removeHalfWritten(home: Home, folder: string): void {
  for (const path of listPaths(taskPath(home, folder), /\.json\.\d+$/)) remove(path);
}

export function readHistory(home: Home, folder: string): Transition[] {
  const lines = readText(taskPath(home, folder, 'history.jsonl'))?.split('\n') ?? [];
  return lines.flatMap((line) => parseOwn<Transition>(line) ?? []);
}

function readRecord(path: string, newest?: number): Record<string, unknown> {
  const text = readWithRetries(path);
  if (text === undefined) throw damaged(path, 'is missing');
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw damaged(path, `cannot be read (${messageOf(error)})`);
  }
  refuseNewerFormat(value, path, newest);
  if (!isObject(value)) throw damaged(path, 'is not an object');
  return value;
}

/** An error such as EMFILE or EIO says nothing about the file, so it is never taken for damage, even if it lasts. */
function readWithRetries(path: string): string | undefined {
  for (let tries = 1; ; tries++) {
    try {
      return readText(path);
    } catch (error) {
      const how = `cannot be read (${messageOf(error)})`;
      if (tries < READ_TRIES) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, tries * 10);
      else if (FAULTS_OF_THE_FILE.includes(codeOf(error) ?? '')) throw damaged(path, how);
      else throw new Fault('unreadable', `${basename(path)} ${how}`, 'Try again.', { cause: error });
    }
  }
}

function parseRecord<Schema extends z.ZodType>(schema: Schema, value: unknown, path: string): z.output<Schema> {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw damaged(path, `is not valid: ${z.prettifyError(parsed.error)}`);
  return parsed.data;
}

function damaged(path: string, how: string): Fault {
  return new Fault('state_corrupt', `${basename(path)} ${how}`);
}
