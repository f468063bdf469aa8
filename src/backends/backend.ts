import type { Config } from '../protocol/config.ts';
import type { Usage } from '../protocol/evidence.ts';
import type { JsonSchema } from '../protocol/json-schema.ts';
import type { Settings } from '../protocol/settings.ts';
import type { Base } from '../protocol/state.ts';
import type { Redact } from '../sandbox/redact.ts';
import type { KeptAttachment } from '../store/tasks/attachments.ts';
import type { FaultCode } from '../system/errors.ts';
import type { ToRead } from '../workspace/install/provision.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** What plays a role: a model behind a CLI or an API. */
export interface Backend {
  /** Whether a later turn can go on in an earlier one's thread, and so be told only what is new. */
  keepsThreads: boolean;
  /** Puts the work where a planner or reviewer will find it. Returns what its prompt should add about that. */
  showWork(workspace: Workspace, work: ToRead): Promise<string | void>;
  /** Takes one turn. The answer is on disk before this returns, for `recall`. */
  ask(turn: Turn): Promise<Answer>;
  /** What is on disk of a turn that has run: its answer if it finished, and its tokens either way. */
  recall(files: string): Promise<{ answer?: Answer; spent: Spending[] }>;
  /** The command that continues a thread with the user at the terminal, where the backend has one. */
  resume?: (resumption: Resumption) => string[];
}

/** A thread to continue, in a checkout that the user has opened. */
export interface Resumption {
  thread: string;
  folder: string;
  settings: Settings;
  /** The files that the work has changed, which may include the backend's own config. */
  changed: readonly string[];
}

/** One question to a backend. */
export interface Turn {
  role: 'plan' | 'execute' | 'review';
  prompt: string;
  /** The absolute paths of the images to send with the prompt. Empty in a thread that has had them. */
  images: string[];
  /** All of the task's attachments, for a backend that cannot open the paths in the prompt. */
  attachments: readonly KeptAttachment[];
  /** Of the answer, in OpenAI's strict form. */
  schema: JsonSchema;
  /** What the paths of the turn's files begin with. */
  files: string;
  /** The thread to go on in, where the backend has threads. */
  thread: string | null;
  timeoutSeconds: number;
  settings: Settings;
  signal: AbortSignal;
  workspace: Workspace;
  taskId: string;
  base: Base;
  redact: Redact;
  onThread(id: string): void;
  /** The model has answered or acted, so it is reachable. */
  onActivity(words: string): void;
  onCommandFailed(output: string): void;
}

/** Whose rules a turn's commands run under. */
export const SANDBOX_ROLES = { plan: 'planner', execute: 'model', review: 'reviewer' } as const;

/** The running total of the thread, or the cost of the one response, that `key` names. */
export interface Spending {
  key: string;
  tokens: Usage;
}

export interface Answer {
  text: string;
  usage?: Spending;
  /** The running totals of the threads that this one started. */
  subagents?: Spending[];
}

/** The codes of faults that a new thread cures. */
export const THREAD_FAULTS: FaultCode[] = ['thread_lost', 'context_full'];

/** Where a backend keeps its threads, and how one is deleted. */
export interface ThreadStore {
  /** Matches the ids of this backend's threads, and no other's. */
  id: RegExp;
  /** The folder of intray's notes of these threads, within the agent's. */
  notes: string;
  /** The field in which a note names the backend's home. */
  homeField: 'codex_home' | 'claude_home';
  currentHome(): string;
  findRecords(thread: string, home: string): string[];
  /** A thread that the backend does not have is `absent`. One that is `kept` is tried again next time. */
  erase(
    found: { thread: string; home: string; records: string[] },
    config: Config,
  ): Promise<'erased' | 'absent' | 'kept'>;
}
