import * as z from 'zod';
import { Criterion } from './options.ts';

const list = z.array(z.string()).default([]);

export const Verdict = z.enum(['PASS', 'FAIL', 'PARTIAL', 'BLOCKED', 'NEEDS_HUMAN']);
export type Verdict = z.output<typeof Verdict>;

/** A planner's proposal. */
export const Plan = z.strictObject({
  objective: z.string().default(''),
  scope: z
    .strictObject({ allow: list, deny: list })
    .default({ allow: [], deny: [] })
    .describe('Globs; empty lists leave the scope as it is'),
  non_goals: list,
  constraints: list,
  acceptance_criteria: z.array(Criterion).default([]),
  steps: list,
  verification: list,
  risks: list,
  approval_gates: list.describe('High-risk actions that the lead must approve first; usually none'),
  questions: list.describe('Only what must be answered before work can start; usually none'),
});
export type Plan = z.output<typeof Plan>;

export const CommitMessage = z
  .string()
  .describe(
    "A subject line, a blank line and a body that says why. It describes the whole change since the task began, also after a repair, in the style of the repository's log and with no trailers; empty if nothing changed",
  );

/** The executor's claim about its own work. It can lower a verdict, never raise one. */
export const Result = z.object({
  status: z.enum(['DONE', 'PARTIAL', 'BLOCKED', 'NEEDS_HUMAN']),
  summary: z.string().default('').describe('What changed and why, for a person who has not seen your work'),
  tests: list.describe('Each check that you ran, and how it ended'),
  evidence: list.describe('What you saw that shows the objective is met'),
  unresolved_issues: list.describe('What is left undone, or what blocks you; none if DONE'),
  questions: list.describe('Only what must be answered before the work can go on; usually none'),
  approval_needed: list.describe('High-risk actions that you need approved; usually none'),
  commit_message: CommitMessage.optional(),
});
export type Result = z.output<typeof Result>;

/** Whether the executor gave a result; or only `prose`, as a program may; or none though it was asked again. */
export const ResultForm = z.enum(['given', 'prose', 'missing']);
export type ResultForm = z.output<typeof ResultForm>;

export const Review = z.object({
  verdict: Verdict,
  criteria: z
    .array(z.object({ id: z.string(), status: z.enum(['PASS', 'FAIL', 'UNCLEAR']), evidence: z.string().default('') }))
    .default([]),
  risks: list,
  repair_request: z.string().default('').describe('The smallest change that would pass; empty on PASS'),
  questions: list.describe('Only what the lead must answer before you can judge; usually none'),
});
export type Review = z.output<typeof Review>;
