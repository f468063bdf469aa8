import type { Verdict } from './answers.ts';

/** What follows from the reason for which a task stopped. */
export interface Consequences {
  /** Null while it is the lead's turn to plan or review. */
  verdict: Exclude<Verdict, 'PASS'> | null;
  /**
   * What a retry does. `work`: the fault lies in the work, so the executor runs again and is told of it. `gates`: they
   * run again. `review`: the reviewer is asked again. `step`: only the step that failed is repeated.
   */
  retry: 'work' | 'gates' | 'review' | 'step';
  /** What the lead is advised to do. `advise` is a retry with a note; `set` is only the option below. */
  next: 'advise' | 'retry' | 'set' | 'reply' | 'cancel';
  /** The task option that lifts the reason, where the lead may judge that right. */
  option?: (task: { tokens: number; timeoutSeconds: number; isReviewCut: boolean }) => string | undefined;
  /** The name of the state that the task ends in, where that is not `error`. */
  state?: 'timed_out' | 'canceled' | 'missing_cli';
  /** The lead ended the task, and needs to hear no more of it. */
  closes?: true;
}

const FAILED = { verdict: 'FAIL', retry: 'work', next: 'advise' } as const;
const PARTIAL = { verdict: 'PARTIAL', retry: 'work', next: 'advise' } as const;
const BLOCKED = { verdict: 'BLOCKED', retry: 'step', next: 'retry' } as const;
const ASKING = { verdict: 'NEEDS_HUMAN', retry: 'step', next: 'reply' } as const;

const TABLE = {
  gates_failed: FAILED,
  review_failed: { ...FAILED, option: withoutCutReview },
  out_of_scope: FAILED,
  no_changes: { ...FAILED, option: () => 'allow=no_changes' },
  timed_out: {
    ...FAILED,
    retry: 'step',
    state: 'timed_out',
    option: ({ timeoutSeconds }) => `timeout_seconds=${timeoutSeconds * 2}`,
  },

  executor_partial: PARTIAL,
  preexisting_failures: { ...PARTIAL, option: () => 'allow=preexisting_failures' },
  review_partial: { ...PARTIAL, option: withoutCutReview },

  needs_answer: ASKING,
  needs_approval: ASKING,
  check_changes: ASKING,
  risky_content: ASKING,
  work_dropped: ASKING,
  needs_plan: { ...ASKING, verdict: null },
  needs_review: { ...ASKING, verdict: null },

  invalid_task: BLOCKED,
  invalid_reply: BLOCKED,
  invalid_config: BLOCKED,
  setup_failed: BLOCKED,
  service_failed: BLOCKED,
  sandbox_unavailable: BLOCKED,
  gate_needs_tool: { ...BLOCKED, option: () => 'gates="a command that can run here"' },
  gate_needs_network: { ...BLOCKED, option: () => 'network=true' },
  gate_needs_service: { ...BLOCKED, option: () => 'gates="a command that can run here"' },
  gate_needs_path: BLOCKED,
  gate_fails_on_base: { ...BLOCKED, retry: 'gates', option: () => 'gates="a command that can run here"' },
  base_not_found: BLOCKED,
  repo_missing: BLOCKED,
  workspace_lost: BLOCKED,
  git_failed: BLOCKED,
  pull_request_blocked: BLOCKED,
  submodule_edited: BLOCKED,
  missing_cli: { ...BLOCKED, state: 'missing_cli' },
  codex_failed: BLOCKED,
  backend_failed: BLOCKED,
  context_full: BLOCKED,
  thread_lost: BLOCKED,
  executor_blocked: { ...BLOCKED, retry: 'work' },
  review_blocked: { ...BLOCKED, retry: 'review', option: withoutCutReview },
  plan_invalid: BLOCKED,
  review_invalid: BLOCKED,
  output_invalid: { ...BLOCKED, retry: 'work' },
  reply_timeout: BLOCKED,
  dependency_failed: { ...BLOCKED, next: 'cancel' },
  dependency_cycle: BLOCKED,
  dependency_conflict: BLOCKED,
  budget_exceeded: { ...BLOCKED, next: 'set', option: ({ tokens }) => `max_tokens=${tokens * 2}` },
  canceled: { ...BLOCKED, state: 'canceled', closes: true },
  rejected: { ...BLOCKED, closes: true },
  agent_crashed: BLOCKED,
  state_corrupt: BLOCKED,
  fleet_too_large: BLOCKED,
  internal_error: BLOCKED,
} as const satisfies Record<string, Consequences>;

export type ReasonCode = keyof typeof TABLE;
export const REASONS: Record<ReasonCode, Consequences> = TABLE;

type CodesWith<Traits> = { [Code in ReasonCode]: (typeof TABLE)[Code] extends Traits ? Code : never }[ReasonCode];

/** The task waits for its lead, or it ends. */
export type AskingCode = CodesWith<{ next: 'reply' }>;
export type EndingCode = Exclude<ReasonCode, AskingCode>;
/** What the executor can be asked to put right. */
export type ProblemCode = CodesWith<{ retry: 'work' }> | 'risky_content' | 'work_dropped';

/** These would strike any task alike, so they pause the queue and fail none. */
export type PauseCode =
  | 'usage_limit'
  | 'rate_limit'
  | 'outage'
  | 'login_required'
  | 'provider_failure'
  | 'missing_cli'
  | 'sandbox_unavailable'
  | 'missing_git'
  | 'invalid_config'
  | 'low_disk'
  | 'daily_budget';

export function isReasonCode(code: unknown): code is ReasonCode {
  return typeof code === 'string' && Object.hasOwn(TABLE, code);
}

export function isEndingCode(code: unknown): code is EndingCode {
  return isReasonCode(code) && REASONS[code].next !== 'reply';
}

export function isProblemCode(code: unknown): code is ProblemCode {
  return code === 'risky_content' || code === 'work_dropped' || (isReasonCode(code) && REASONS[code].retry === 'work');
}

export function verdictOf(code: EndingCode): 'FAIL' | 'PARTIAL' | 'BLOCKED' {
  return TABLE[code].verdict;
}

export function isDismissed({ reason }: { reason: { code: string } | null }): boolean {
  return isReasonCode(reason?.code) && REASONS[reason.code].closes === true;
}

function withoutCutReview({ isReviewCut }: { isReviewCut: boolean }): string | undefined {
  return isReviewCut ? 'review=none' : undefined;
}
