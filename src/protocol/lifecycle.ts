import * as z from 'zod';
import { type AskingCode, type EndingCode, isEndingCode, isReasonCode, type ReasonCode, REASONS } from './reasons.ts';

// Where a task stands. Each combination here can occur, and no other parses.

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

export const WorkPhase = z.enum(['prepare', 'plan', 'execute', 'gates', 'review']);
export type WorkPhase = z.output<typeof WorkPhase>;
export type Phase = WorkPhase | 'report';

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
    'content',
    'work_dropped',
    'result',
    'plan_questions',
    'executor_questions',
    'review_questions',
  ]),
  questions: z.array(z.string()),
  deadline: z.string().nullable(),
});
export type Request = z.output<typeof Request>;

export const Owner = z.object({ pid: z.int(), host: z.string() });
export type Owner = z.output<typeof Owner>;

export function codesWhere<Code extends ReasonCode>(
  fits: (code: unknown) => code is Code,
): z.ZodEnum<{ [C in Code]: C }> {
  return z.enum(Object.keys(REASONS).filter(fits));
}

export const Ending = z.object({
  code: codesWhere<EndingCode>(isEndingCode),
  message: z.string(),
  cure: z.string().optional(),
  after: codesWhere(isReasonCode).optional().describe('The code that a cancel replaced'),
});
export type Ending = z.output<typeof Ending>;

const none = z.null();
const report = z.literal('report');
const isAskingCode = (code: unknown): code is AskingCode => isReasonCode(code) && !isEndingCode(code);

// What has been concluded.
const undecided = { verdict: none, reason: none, request: Request.nullable() };
const passed = { verdict: z.literal('PASS'), reason: none, request: none };
/** A plan or review that timed out keeps its request, since a late reply still counts. */
const ended = { verdict: z.enum(['FAIL', 'PARTIAL', 'BLOCKED']), reason: Ending, request: Request.nullable() };
const asking = {
  verdict: z.literal('NEEDS_HUMAN').nullable(),
  reason: z.object({ code: codesWhere(isAskingCode), message: z.string() }),
  request: Request,
};

// Who has the task.
const unheld = { owner: none, command: none };
const Queued = z.object({
  state: z.literal('pending'),
  waiting_for: z.string().nullable(),
  finished_at: none,
  ...unheld,
});
const Held = z.object({
  state: z.literal('running'),
  waiting_for: none,
  finished_at: none,
  owner: Owner,
  command: z.object({ name: z.string(), pid: z.int() }).nullable(),
});
const finished = { phase: report, waiting_for: none, finished_at: z.string(), ...unheld };

/** A task that an agent still has to act on: in a phase of its work, or with a conclusion to report. */
export const Active = z.intersection(
  z.discriminatedUnion('state', [Queued, Held]),
  z.union([
    z.object({ phase: WorkPhase, ...undecided }),
    z.object({ phase: report, ...passed }),
    z.object({ phase: report, ...ended }),
    z.object({ phase: report, ...asking }),
  ]),
);
export type Active = z.output<typeof Active>;

/** A task whose outcome is in the outbox. */
const Stopped = z.discriminatedUnion('state', [
  z.object({
    state: z.literal('waiting'),
    phase: WorkPhase,
    waiting_for: z.string(),
    finished_at: none,
    ...unheld,
    ...asking,
  }),
  z.object({ state: z.literal('done'), ...finished, ...passed }),
  z.object({ state: StateName.exclude(['pending', 'running', 'waiting', 'done']), ...finished, ...ended }),
]);

export const Lifecycle = z.union([Stopped, Active]);
export type Lifecycle = z.output<typeof Lifecycle>;
