import * as z from 'zod';
import { Result, Verdict } from './answers.ts';
import { Diffstat, Gates, Handover, Reason, SignedPlan, SignedReview, Usage } from './evidence.ts';
import { Finding } from './findings.ts';
import { StateName } from './lifecycle.ts';
import { Criterion } from './options.ts';

const names = z.array(z.string());
const optionalText = z.string().nullable().default(null);

/** `report.json`, `escalation.json` and `request.json`. */
export const Outcome = z.object({
  schema_version: z.int(),
  task_id: z.string(),
  state: StateName,
  verdict: Verdict.nullable(),
  summary: z.string(),
  metadata: z.unknown().default(null),
  attachments: names.optional().describe("The paths of the task's copies"),
  repo: optionalText,
  base_commit: optionalText,
  branch: optionalText,
  commit: optionalText,
  files_modified: names.default([]),
  diffstat: Diffstat.default({ files: 0, insertions: 0, deletions: 0 }),
  acceptance_criteria: z.array(Criterion).default([]),
  gates: Gates.default({ overall: 'SKIP', failed_gate: null, results: [] }),
  plan: SignedPlan.nullable().default(null),
  result: Result.nullable().default(null),
  review: SignedReview.nullable().default(null),
  output: z.unknown().default(null),
  findings: z.array(Finding).default([]),
  not_verified: names.default([]),
  attempts: z.int().default(0),
  executor: optionalText,
  handovers: z.array(Handover).default([]),
  usage: Usage.default({ input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 }),
  worker: optionalText,
  started_at: optionalText,
  finished_at: optionalText,
  seconds: z.number().default(0),

  // An escalation or a request
  reason: Reason.optional(),
  questions: names.optional(),
  next_steps: names.optional(),
  request_id: z.string().nullable().optional(),

  // A request
  kind: z.enum(['plan', 'review']).optional(),
  objective: z.string().optional(),
  diff: z.string().optional(),
  prompt: z.string().optional().describe('The whole request as text for a model'),
  reply_schema: z.record(z.string(), z.unknown()).optional(),

  // A rejected file
  original: z.string().optional().describe('The rejected bytes, beside this file'),
  drop: z.string().optional(),

  // The queue's own escalation
  resume_at: z.string().optional(),
});
export type Outcome = z.output<typeof Outcome>;
export type OutcomeKind = 'report' | 'escalation' | 'request';

export function kindOf({ verdict }: Outcome): OutcomeKind {
  if (verdict === null) return 'request';
  return verdict === 'PASS' ? 'report' : 'escalation';
}
