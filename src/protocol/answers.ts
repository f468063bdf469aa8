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

/** The executor's claim about its own work. It can lower a verdict, never raise one. */
export const Result = z.object({
  status: z.enum(['DONE', 'PARTIAL', 'BLOCKED', 'NEEDS_HUMAN']),
  summary: z.string().default(''),
  tests: list,
  evidence: list,
  unresolved_issues: list,
  questions: list.describe('Only what must be answered before the work can go on; usually none'),
  approval_needed: list.describe('High-risk actions that you need approved; usually none'),
});
export type Result = z.output<typeof Result>;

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
