import * as z from 'zod';
import { Result, ResultForm } from './answers.ts';
import { Clash } from './clash.ts';
import { Diffstat, Gate, Handover, SignedPlan, SignedReview, tokensOf, Usage, Verification } from './evidence.ts';
import { Finding } from './findings.ts';
import { type Active, codesWhere, Lifecycle, Request, type StateName } from './lifecycle.ts';
import { Options, ProjectFile } from './options.ts';
import { isDismissed, isProblemCode } from './reasons.ts';

const names = z.array(z.string());
const optionalText = z.string().nullable();
const Problem = codesWhere(isProblemCode);

/** What the executor is to be told next. */
export const Instruction = z.object({
  kind: z.enum(['handoff', 'repair', 'reply', 'retry']),
  problem: Problem.nullable(),
  text: optionalText,
});
export type Instruction = z.output<typeof Instruction>;

export const HANDOFF: Instruction = { kind: 'handoff', problem: null, text: null };

/** A task's `waiting_for` while its base cannot be fetched. */
export const THE_REMOTE = 'the remote, which does not answer';

/** What git and a reading of the diff say about the task's commit. */
export const Change = z.object({
  files: names,
  diffstat: Diffstat,
  findings: z.array(Finding),
  /** For a follow-up that puts everything back: the landed commit that it undoes, from which the files are counted. */
  undoes: z.string().optional(),
});
export type Change = z.output<typeof Change>;

export const Base = z.object({
  commit: z.string(),
  /** The user's own commit under the dependencies' work: the only code that may run with the network. */
  trusted: z.string(),
  /** Where the work is meant to land. */
  branch: optionalText,
  in_place: z.boolean(),
  dependencies: z.array(z.object({ task_id: z.string(), commit: z.string() })),
  /** Those that the branch had already. They are needed again if it loses them. */
  landed_dependencies: z.array(z.object({ task_id: z.string(), commit: z.string() })).optional(),
  /** For a resolution: the clash. Its first commit is then git's own merge, conflicts and all. */
  resolves: Clash.optional(),
  project: ProjectFile,
  /** The user's instruction files that git does not track, as they were before any model ran. */
  instructions: z.array(z.object({ path: z.string(), text: z.string() })).optional(),
  /** The harmless settings of the project's `.codex/config.toml`, if the user's Codex trusts the project. */
  codex_settings: z.record(z.string(), z.unknown()).optional(),
  history: z.enum(['shallow', 'partial']).optional(),
  /** The subjects of the last few commits, for the style of the task's own. */
  subjects: names.optional(),
  /** A sentence for each version that the project pins and commands do not get. */
  unmet_pins: names.optional(),
  detected_gates: z.array(Gate),
  /** What the project's CI gives its checks. Any other source of settings overrides it. */
  detected: Options.pick({ env: true, services: true }).optional(),
  /** The checks of the project's CI that no detected gate runs, each with the reason. */
  not_run: names.optional(),
});
export type Base = z.output<typeof Base>;

/** What the executor, the gates and the reviewer have said of one commit. It says nothing of any other. */
export const Evidence = z.object({
  commit: z.string(),
  /** The user made the commit, and no executor has worked on it since. */
  by_hand: z.literal(true).optional(),
  result: Result,
  result_form: ResultForm.default('given'),
  output: z.unknown(),
  output_problem: optionalText,
  gates: Verification.nullable(),
  review: SignedReview.nullable(),
});
export type Evidence = z.output<typeof Evidence>;

/** What is known of a task wherever it stands. The fields down to `activity` are for any reader. */
const Facts = z.object({
  schema_version: z.int(),
  task_id: z.string(),
  progress: z.number(),
  attempt: z.int().min(0),
  accepted_at: z.string(),
  started_at: optionalText,
  updated_at: z.string(),
  worker: optionalText,
  activity: z.string(),

  work: z.object({
    base: Base.nullable(),
    plan: SignedPlan.nullable(),
    /** Every commit that intray has made or adopted for the task; the last is its work. */
    commits: names,
    /** About the last commit. */
    change: Change.nullable(),
    branch: z.object({ name: z.string(), commit: z.string() }).nullable(),
    /** The names that the work has left because they could not move. */
    former_branches: names.optional(),
    /** A tip made by hand that a reply has found, until the `prepare` phase has adopted it. */
    adopting: z.string().optional(),
    /** The last tip made by hand. Later commits go on top of it. */
    adopted: z.string().optional(),
    /** What no fresh start may discard, if later than `adopted`: work that passed, or that a rebuilt state found. */
    kept: z.string().optional(),
  }),
  /** During a repair this is about an earlier commit; `evidenceOf` gives it only when it is not. */
  evidence: Evidence.nullable(),
  executor: z.object({
    instruction: Instruction.nullable(),
    /** Whether the executor has run in this attempt. */
    has_begun: z.boolean(),
    thread_id: optionalText,
    /** The backend that has the work, and whose thread that is. */
    backend: z.string().optional(),
    handovers: z.array(Handover).optional(),
    /** The backends that have run out of repairs and handed the task on. */
    exhausted: names.optional(),
    /** The failed work is still to be set aside, by the next commit. */
    starts_afresh: z.boolean().optional(),
    /** What each repair since the start or the last retry was for. */
    repairs: z.array(Problem),
    /** The last repair changed nothing, or met the same blocker again. */
    stuck: z.boolean(),
    /** What the sandbox hid from a command of the model's that failed. */
    hidden_paths: names,
  }),
  lead: z.object({
    requests_made: z.int(),
    approvals: z.array(z.object({ subject: Request.shape.subject, commit: optionalText })),
    /** What the lead has said, for every later prompt that starts a thread. */
    notes: names,
    /** The replies that have been applied, so that none is applied twice. */
    replies: names,
    options: Options,
  }),
  /** By thread, since Codex reports a thread's running total. */
  usage: z.record(z.string(), Usage),
  /** The time since `started_at` that it has spent stopped or queued. */
  idle_ms: z.number(),
  /** How often in a row the agent has died in this phase. */
  deaths: z.int(),
  /** In a fleet: the job that is out, how many of its updates are taken in, and how many replies it was sent with. */
  job: z.object({ id: z.string(), heard: z.int(), replies: z.int() }).nullable(),
});
export type Facts = z.output<typeof Facts>;

/** `state.json`. */
export const State = z.intersection(Lifecycle, Facts);
export type State = z.output<typeof State>;
export type ActiveState = Active & Facts;

export function isActive<T extends { state: StateName }>(task: T): task is T & { state: 'pending' | 'running' } {
  return task.state === 'pending' || task.state === 'running';
}

/** Where a task stands, as the rest of a sentence that begins with its id. */
export function describeProgress({ state, verdict, reason }: Lifecycle): string {
  if (state === 'pending' || state === 'running') return `is ${state}`;
  if (state === 'waiting') return 'waits for its lead';
  if (state === 'done') return 'has passed';
  return isDismissed({ reason }) ? `was ${reason.code}` : `ended as ${verdict} (${reason.code})`;
}

export function updatedAt<S extends State>(state: S, now: string): S {
  const idle = state.started_at && state.state !== 'running' ? Date.parse(now) - Date.parse(state.updated_at) : 0;
  return { ...state, updated_at: now, idle_ms: state.idle_ms + idle };
}

/** How long it has run, without its waits for a reply or a slot. */
export function secondsRun({ started_at, updated_at, idle_ms }: Facts): number {
  return started_at ? Math.max(0, Date.parse(updated_at) - Date.parse(started_at) - idle_ms) / 1000 : 0;
}

/** How often the executor has run. */
export function attemptsMade({ attempt, executor }: Facts): number {
  return executor.has_begun ? attempt + 1 : attempt;
}

export function tokensUsed({ usage }: Facts): number {
  return tokensOf(Object.values(usage));
}

export function commitOf({ work }: Facts): string | null {
  return work.commits.at(-1) ?? null;
}

export function baseOf({ work }: Facts): Base {
  if (!work.base) throw new Error('The task has no base before it is prepared');
  return work.base;
}

/** The task's commit, or its base while it has none. */
export function headOf(state: Facts): string {
  return commitOf(state) ?? baseOf(state).commit;
}

/** The evidence about the work as it is now. */
export function evidenceOf(state: Facts): Evidence | null {
  return state.evidence && state.work.base && state.evidence.commit === headOf(state) ? state.evidence : null;
}
