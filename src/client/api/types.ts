// The package's types. They are written out, apart from the schemas, so that a user needs no zod; types-match.ts checks them.

import type { LandingRun, LandReport } from '../../protocol/landing.ts';
import type { PullRequestStatus } from '../../protocol/pull-request.ts';

export type * from '../../protocol/landing.ts';
export type * from '../../protocol/pull-request.ts';

/** A lead's handle on one home. Expected failures reject with an `IntrayError`. */
export interface Client {
  /** The home's absolute path. */
  readonly path: string;
  /** Queues a task, whether or not an agent is running, and returns its id. */
  submit(task: Task): Promise<string>;
  /** Queues all of the tasks or none, and returns their ids in order. */
  submit(tasks: readonly Task[]): Promise<string[]>;
  /** Waits until the task has ended or needs its lead. */
  wait(id: string, options?: WaitOptions): Promise<Outcome>;
  /** Replies to an outcome, under its `request_id`, or to a task by its id. Returns the state once the reply is applied. */
  reply(to: Outcome | string, reply: Reply): Promise<TaskState>;
  status(id: string): Promise<Status>;
  diff(id: string): Promise<Diff>;
  overview(): Promise<Overview>;
  /** Gates passed tasks together on the tips of their branches, then fast-forwards to those that are green. */
  land(ids: readonly string[] | 'all', options?: LandOptions): Promise<LandReport>;
}

export interface WaitOptions {
  /** Rejects the wait with the signal's reason. The task goes on. */
  signal?: AbortSignal;
  /** Called with the first state, and with each change that is seen. */
  onProgress?: (state: TaskState) => void;
}

export interface LandOptions {
  /** Run the gates, but move no branch. */
  preview?: boolean;
  /** The branch to land on, in place of the one that each task started from. */
  onto?: string;
  /** Where the repository is now, if it has moved. */
  repo?: string;
  /** By task id, the commits that you saw, as a preview or `diff` gave them. Any other is refused as `changed`. */
  commits?: Record<string, string>;
  /** Ends the running gate, and rejects. */
  signal?: AbortSignal;
  onProgress?: (words: string) => void;
}

/** docs/files.md gives each field's meaning and default. */
export interface Task extends TaskOptions {
  prompt: string;
  /** A git repository, or a folder in one. A relative path counts from the current folder. */
  repo: string;
  /** An idempotency key. Default: a name made from the prompt. */
  task_id?: string;
  /** A git ref, or `"working-tree"`. */
  base?: string;
  workspace?: 'isolated' | 'in_place';
  /** Images and documents that every role can read. A relative path counts from the current folder. */
  attachments?: string[];
  /** Anything that is JSON; returned untouched. */
  metadata?: unknown;
}

/** The fields of a task that a reply may change. */
export interface TaskOptions {
  model?: string;
  reasoning_effort?: string;
  sandbox?: 'workspace-write' | 'read-only' | 'danger-full-access';
  network?: boolean | string[];
  stall_seconds?: number;
  timeout_seconds?: number;
  setup?: string[];
  copy?: string[];
  env?: Record<string, string>;
  services?: ('postgres' | 'redis' | Service)[];
  gates?: (string | Gate)[];
  max_repairs?: number;
  acceptance_criteria?: (string | { id?: string; text: string })[];
  constraints?: string[];
  non_goals?: string[];
  scope?: Scope;
  /** `"none"`, `"codex"`, `"claude"`, `"lead"` or a backend. */
  plan?: string;
  /** `"auto"`, `"none"`, `"codex"`, `"claude"`, `"lead"` or a backend. */
  review?: string;
  executor?: string;
  /** Backends to try in turn, when one is paused or has run out of repairs. */
  fallback?: string[];
  reply_timeout_seconds?: number;
  require_approval?: ('start' | 'plan' | 'result')[];
  allow?: ('no_changes' | 'check_changes' | 'preexisting_failures')[];
  proof?: boolean;
  output_schema?: Record<string, unknown>;
  /** The subject and body of the task's commit. By default the executor writes them. */
  commit_message?: string;
  depends_on?: string[];
  integrate?: boolean;
  priority?: number;
  not_before?: string;
  max_tokens?: number;
}

/** A server that each task gets its own of. */
export interface Service {
  name: string;
  /** Runs it in the foreground. */
  command: string;
  /** A command that succeeds once it is up. */
  ready?: string;
  env?: Record<string, string>;
}

/** Globs from the repository's root. */
export interface Scope {
  allow?: string[];
  deny?: string[];
}

export type Reply = {
  /** Default: that of the outcome replied to. All actions but `retry` and `cancel` need one. */
  request_id?: string;
  text?: string;
  options?: TaskOptions;
} & (
  | { action: 'approve' | 'reject' | 'retry' | 'cancel' }
  | { action: 'answer'; text: string }
  | { action: 'plan'; plan: Plan }
  | { action: 'review'; review: Review }
);

export interface Plan {
  objective?: string;
  steps?: string[];
  acceptance_criteria?: Criterion[];
  scope?: Scope;
  constraints?: string[];
  non_goals?: string[];
  verification?: string[];
  risks?: string[];
  approval_gates?: string[];
  questions?: string[];
}

export interface Gate {
  command: string;
  name?: string;
  kind?: 'typecheck' | 'build' | 'test' | 'lint' | 'other';
  cwd?: string;
  env?: Record<string, string>;
  timeout_seconds?: number;
}

export interface Review {
  verdict: Verdict;
  criteria?: { id: string; status: 'PASS' | 'FAIL' | 'UNCLEAR'; evidence?: string }[];
  risks?: string[];
  /** The smallest change that would pass. */
  repair_request?: string;
  questions?: string[];
}

export type Verdict = 'PASS' | 'FAIL' | 'PARTIAL' | 'BLOCKED' | 'NEEDS_HUMAN';
export type StateName = 'pending' | 'running' | 'waiting' | 'done' | 'error' | 'timed_out' | 'canceled' | 'missing_cli';

export interface Criterion {
  id: string;
  text: string;
}

/** docs/failures.md lists the codes. */
export interface Reason {
  code: string;
  message: string;
}

export interface Diffstat {
  files: number;
  insertions: number;
  deletions: number;
}

export interface Status {
  /** Only for a task that is delivered by pull request, once it has passed. */
  pull_request?: PullRequestStatus;
  /** Null for a dropped file that was rejected. */
  state: TaskState | null;
  /** Null while the task is queued or running. */
  outcome: Outcome | null;
}

/** The documented fields of `state.json`. */
export interface TaskState {
  task_id: string;
  state: StateName;
  phase: 'prepare' | 'plan' | 'execute' | 'gates' | 'review' | 'report';
  /** From 0 to 100. */
  progress: number;
  /** From 0. */
  attempt: number;
  verdict: Verdict | null;
  reason: Reason | null;
  waiting_for: string | null;
  accepted_at: string;
  started_at: string | null;
  updated_at: string;
  finished_at: string | null;
  owner: { pid: number; host: string } | null;
  command: { name: string; pid: number } | null;
  worker: string | null;
  activity: string;
}

/** A task's outbox file. Its `verdict` tells which of the three it is. */
export type Outcome = Report | Escalation | Request;

export interface Report extends OutcomeFields {
  verdict: 'PASS';
  request_id?: undefined;
}

export interface Escalation extends OutcomeFields {
  verdict: Exclude<Verdict, 'PASS'>;
  reason: Reason;
  questions?: string[];
  next_steps?: string[];
  request_id?: string | null;
  /** For a rejected file: where its bytes are kept. */
  original?: string;
}

/** The lead's turn to plan or review. */
export interface Request extends OutcomeFields {
  verdict: null;
  kind: 'plan' | 'review';
  request_id: string;
  objective: string;
  diff?: string;
  /** The whole request as text for a model. */
  prompt: string;
  reply_schema: Record<string, unknown>;
}

export interface OutcomeFields {
  schema_version: number;
  task_id: string;
  state: StateName;
  summary: string;
  metadata: unknown;
  /** The paths of the task's copies of its attachments, if it has any. */
  attachments?: string[];
  repo: string | null;
  base_commit: string | null;
  /** Null, like `commit`, when nothing changed. */
  branch: string | null;
  commit: string | null;
  files_modified: string[];
  diffstat: Diffstat;
  acceptance_criteria: Criterion[];
  gates: {
    overall: 'PASS' | 'FAIL' | 'SKIP';
    failed_gate: string | null;
    results: GateResult[];
    /** In a repository of several packages or projects, what the gates covered. `packages` is null for all of them. */
    gated?: { packages: string[] | null; projects: string[]; summary: string };
  };
  plan: (Required<Plan> & { scope: Required<Scope>; by: string }) | null;
  result: ExecutorResult | null;
  review: SignedReview | null;
  /** The executor's answer to the task's `output_schema`. */
  output: unknown;
  findings: Finding[];
  not_verified: string[];
  attempts: number;
  /** The backend that did the latest work. */
  executor: string | null;
  /** Each time that the work passed to another backend: why, and the commit at which it was left. */
  handovers: { from: string; to: string; reason: Reason; commit: string | null }[];
  usage: { input_tokens: number; cached_input_tokens: number; output_tokens: number };
  worker: string | null;
  started_at: string | null;
  finished_at: string | null;
  seconds: number;
}

export interface SignedReview extends Required<Review> {
  criteria: { id: string; status: 'PASS' | 'FAIL' | 'UNCLEAR'; evidence: string }[];
  by: string;
  /** The files that were cut from the diff which the reviewer got. */
  unseen: string[];
}

/** The executor's claim about its own work. */
export interface ExecutorResult {
  status: 'DONE' | 'PARTIAL' | 'BLOCKED' | 'NEEDS_HUMAN';
  summary: string;
  tests: string[];
  evidence: string[];
  unresolved_issues: string[];
  questions: string[];
  approval_needed: string[];
  commit_message?: string;
}

export interface GateResult {
  name: string;
  command: string;
  cwd?: string;
  env?: Record<string, string>;
  passed: boolean;
  exit_code: number | null;
  timed_out: boolean;
  duration_ms: number;
  /** An excerpt; `log` is the path of the whole. */
  output: string;
  log: string;
  tests: { passed: number; failed: number; skipped: number } | null;
  flaky: boolean;
  /** How a failure compares with the same gate on the base. */
  baseline: {
    passed: boolean;
    only_preexisting: boolean;
    /** The failures cannot be compared by name, but the two runs ended alike and printed the same. */
    same_output?: boolean;
    /** Why the base's run failed, in one line. */
    cause?: string;
    new: string[];
    preexisting: string[];
    fixed: string[];
  } | null;
}

export interface Finding {
  /** Such as `test_removed` or `stub`; docs/verification.md lists them. Later releases may add more. */
  kind: string;
  file: string | null;
  line: number | null;
  message: string;
}

export interface Diff {
  task_id: string;
  base_commit: string | null;
  commit: string | null;
  files_modified: string[];
  /** The patch against the base; empty when nothing changed. */
  diff: string;
}

export interface Overview {
  home: string;
  agent_running: boolean;
  /** Stopped by `intray pause`. */
  held: boolean;
  /** A fault that has paused the queue, or only the `backend` that it names. */
  pause: (Reason & { cure: string; since: string; resume_at: string; backend?: string }) | null;
  /** What counts against `daily_max_tokens`, with cached input at a tenth. */
  tokens_today: number;
  cached_tokens_today: number;
  /** Those that run or were interrupted, and the last to end within a day. Newest first. */
  landings: LandingRun[];
  /** By the decision to make. Newest first, but for those running and queued, which are oldest first. */
  groups: Record<'answer' | 'land' | 'failed' | 'running' | 'queued' | 'pull_request' | 'closed', TaskRow[]>;
}

/** A task at a glance. */
export interface TaskRow {
  task_id: string;
  title: string;
  state: StateName;
  verdict: Verdict | null;
  reason: Reason | null;
  /** Null for a file that was rejected. */
  repo: string | null;
  base_branch: string | null;
  branch: string | null;
  commit: string | null;
  diffstat: Diffstat | null;
  seconds: number;
  tokens: number;
  updated_at: string;
  /** `handled` means that the user has merged or deleted its branch. */
  settled?: 'landed' | 'redone' | 'handled';
  pull_request?: PullRequestStatus;
  /** For a task that is running or queued. */
  activity?: string;
  progress?: number;
  /** It was running when its agent died, and no other agent runs. */
  interrupted?: true;
}
