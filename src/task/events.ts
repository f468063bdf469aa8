import * as z from 'zod';
import { Result, ResultForm } from '../protocol/answers.ts';
import { Handover, SignedPlan, SignedReview, Usage, Verification } from '../protocol/evidence.ts';
import { Ending, type Owner } from '../protocol/lifecycle.ts';
import type { Reply } from '../protocol/reply.ts';
import { Base, Change } from '../protocol/state.ts';

/** What happens while a task is planned, executed, gated and reviewed. A fleet's worker sends these to its hub. */
export const WorkEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('planned'), plan: SignedPlan }),
  z.object({ type: z.literal('committed'), commit: z.string(), change: Change, isLockfileUpdate: z.boolean() }),
  z.object({
    type: z.literal('executed'),
    result: Result,
    resultForm: ResultForm,
    output: z.unknown(),
    outputProblem: z.string().nullable(),
  }),
  z.object({ type: z.literal('gated'), commit: z.string(), gates: Verification }),
  z.object({ type: z.literal('reviewed'), commit: z.string(), review: SignedReview }),
  Handover.omit({ commit: true }).extend({ type: z.literal('handed_over') }),
  z.object({ type: z.literal('stopped'), reason: Ending }),

  z.object({ type: z.literal('gates_settled'), gates: Base.pick({ detected_gates: true, not_run: true }) }),
  z.object({ type: z.literal('attempt_begun'), backend: z.string() }),
  z.object({ type: z.literal('thread_started'), thread: z.string() }),
  z.object({ type: z.literal('thread_lost') }),
  z.object({ type: z.literal('activity'), words: z.string() }),
  z.object({ type: z.literal('tokens_used'), key: z.string(), tokens: Usage }),
  z.object({ type: z.literal('paths_hidden'), paths: z.array(z.string()) }),
  z.object({ type: z.literal('change_read'), change: Change }),
]);
export type WorkEvent = z.output<typeof WorkEvent>;

/** Everything that changes a task's state. */
export type TaskEvent =
  | WorkEvent
  | { type: 'started'; owner: Owner }
  | { type: 'prepared' }
  | { type: 'reported' }
  | { type: 'interrupted'; waitingFor: string }
  | { type: 'replied'; key: string; reply: Reply; unseen: string[]; handMade?: string }
  | { type: 'adopted'; commit: string; base: Base; summary: string; needsOutput: boolean }
  | { type: 'unblocked' }
  | { type: 'rebuilt'; base: Base | null; commits: string[]; attempt: number; reason: Ending }
  | { type: 'base_pinned'; base: Base }
  | { type: 'command_started'; name: string; pid: number }
  | { type: 'published'; name: string; commit: string }
  | { type: 'job_offered'; id: string }
  | { type: 'job_heard'; worker: string }
  | { type: 'job_ended' };

export type EventOf<Type extends TaskEvent['type']> = Extract<TaskEvent, { type: Type }>;
