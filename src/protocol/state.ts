import * as z from 'zod';
import { Result, Verdict } from './answers.ts';
import {
  Diffstat,
  Finding,
  Gate,
  Reason,
  SignedPlan,
  SignedReview,
  tokensOf,
  Usage,
  Verification,
} from './evidence.ts';
import { Options, ProjectFile } from './options.ts';

const names = z.array(z.string());
const optionalText = z.string().nullable().default(null);

export const StateName = z.enum([
  'pending',
  'running',
  'waiting',
  'done',
  'error',
  'timed_out',
  'canceled',
  'missing_cli',
]);
export type StateName = z.output<typeof StateName>;

export const Phase = z.enum(['prepare', 'plan', 'execute', 'gates', 'review', 'report']);
export type Phase = z.output<typeof Phase>;

/** What the lead, or a planner or reviewer, has been asked. */
export const Request = z.object({
  id: z.string(),
  subject: z.enum([
    'plan',
    'review',
    'start',
    'plan_approval',
    'action',
    'check_changes',
    'result',
    'plan_questions',
    'executor_questions',
    'review_questions',
  ]),
  questions: names,
  deadline: optionalText,
});
export type Request = z.output<typeof Request>;

/** What the executor is to be told next. */
export const Instruction = z.object({
  kind: z.enum(['handoff', 'repair', 'reply', 'retry']),
  /** The reason code of what is to be put right. */
  problem: optionalText,
  text: optionalText,
});
export type Instruction = z.output<typeof Instruction>;

/** What git and a reading of the diff say about the task's commit. */
export const Change = z.object({ files: names, diffstat: Diffstat, findings: z.array(Finding) });
export type Change = z.output<typeof Change>;

export const Base = z.object({
  commit: z.string(),
  /** The user's own commit under the dependencies' work: the only code that may run with the network. */
  trusted: z.string(),
  /** Where the work is meant to land. */
  branch: z.string().nullable(),
  in_place: z.boolean(),
  dependencies: z.array(z.object({ task_id: z.string(), commit: z.string() })),
  project: ProjectFile,
  detected_gates: z.array(Gate),
});
export type Base = z.output<typeof Base>;

/** `state.json`. The fields down to `activity` are for any reader; the rest is what a restart goes on from. */
export const State = z.object({
  schema_version: z.int(),
  task_id: z.string(),
  state: StateName.default('pending'),
  phase: Phase.default('prepare'),
  progress: z.number().default(0),
  attempt: z.int().min(0).default(0),
  verdict: Verdict.nullable().default(null),
  reason: Reason.extend({
    cure: z.string().optional(),
    after: z.string().optional().describe('The code that a cancel replaced'),
  })
    .nullable()
    .default(null),
  waiting_for: optionalText,
  accepted_at: z.string(),
  started_at: optionalText,
  updated_at: z.string(),
  finished_at: optionalText,
  owner: z.object({ pid: z.int(), host: z.string() }).nullable().default(null),
  command: z.object({ name: z.string(), pid: z.int() }).nullable().default(null),
  worker: optionalText,
  activity: z.string().default('Accepted'),

  base: Base.nullable().default(null),
  /** Every commit that intray has made for the task; the last is its work. */
  commits: names.default([]),
  branch: z.object({ name: z.string(), commit: z.string() }).nullable().default(null),
  change: Change.nullable().default(null),
  instruction: Instruction.nullable().default({ kind: 'handoff', problem: null, text: null }),
  /** Null until the executor has run in this attempt; then the commit that the attempt began with. */
  attempt_began_at: optionalText,
  thread_id: optionalText,
  /** What the sandbox hid from a command of the model's that failed. */
  hidden_paths: names.default([]),
  /** The commit that the result, the gates and the review are about. */
  evidence_for: optionalText,
  plan: SignedPlan.nullable().default(null),
  result: Result.nullable().default(null),
  output: z.unknown().default(null),
  output_problem: optionalText,
  gates: Verification.nullable().default(null),
  review: SignedReview.nullable().default(null),
  /** The reason code of each repair since the start or the last retry. */
  repairs: names.default([]),
  /** The last repair changed nothing, or met the same blocker again. */
  stuck: z.boolean().default(false),
  request: Request.nullable().default(null),
  requests_made: z.int().default(0),
  approvals: z.array(z.object({ subject: Request.shape.subject, commit: optionalText })).default([]),
  /** What the lead has said, for every later prompt that starts a thread. */
  notes: names.default([]),
  /** The replies that have been applied, so that none is applied twice. */
  replies: names.default([]),
  options: Options.default({}),
  /** By thread, since Codex reports a thread's running total. */
  usage: z.record(z.string(), Usage).default({}),
  /** In a fleet: the job that is out, how many of its updates are taken in, and how many replies it was sent with. */
  job: z.object({ id: z.string(), heard: z.int(), replies: z.int() }).nullable().default(null),
  /** The time since `started_at` that it has spent stopped or queued. */
  idle_ms: z.number().default(0),
  /** How often in a row the agent has died in this phase. */
  deaths: z.int().default(0),
});
export type State = z.output<typeof State>;

export function isActive({ state }: { state: StateName }): boolean {
  return state === 'pending' || state === 'running';
}

/** Where a task stands, as the rest of a sentence that begins with its id. */
export function describeProgress({ state, verdict, reason }: State): string {
  if (state === 'pending' || state === 'running') return `is ${state}`;
  if (state === 'waiting') return 'waits for its lead';
  if (state === 'done') return 'has passed';
  return isDismissed({ reason }) ? `was ${reason?.code}` : `ended as ${verdict} (${reason?.code})`;
}

/** Ended by its lead, who needs to hear no more of it. */
export function isDismissed({ reason }: Pick<State, 'reason'>): boolean {
  return reason?.code === 'canceled' || reason?.code === 'rejected';
}

export function updatedAt(state: State, now: string): State {
  const idle = state.started_at && state.state !== 'running' ? Date.parse(now) - Date.parse(state.updated_at) : 0;
  return { ...state, updated_at: now, idle_ms: state.idle_ms + idle };
}

/** How long it has run, without its waits for a reply or a slot. */
export function secondsRun({ started_at, updated_at, idle_ms }: State): number {
  return started_at ? Math.max(0, Date.parse(updated_at) - Date.parse(started_at) - idle_ms) / 1000 : 0;
}

/** How often the executor has run. */
export function attemptsMade({ attempt, attempt_began_at }: State): number {
  return attempt_began_at === null ? attempt : attempt + 1;
}

export function tokensUsed({ usage }: State): number {
  return tokensOf(Object.values(usage));
}

export function commitOf(state: State): string | null {
  return state.commits.at(-1) ?? null;
}
