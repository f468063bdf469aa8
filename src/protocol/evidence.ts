import * as z from 'zod';
import { shellQuote } from '../system/text.ts';
import { Plan, Review } from './answers.ts';
import { Finding } from './findings.ts';
import { GateKind } from './options.ts';

const names = z.array(z.string());

export const Usage = z.object({ input_tokens: z.number(), cached_input_tokens: z.number(), output_tokens: z.number() });
export type Usage = z.output<typeof Usage>;

export const Gate = z.object({
  name: z.string(),
  kind: GateKind,
  command: z.string(),
  timeout_seconds: z.number(),
  /** From the task's folder. */
  cwd: z.string().optional(),
  env: z.record(z.string(), z.string()).optional(),
  /** Known to write nothing that a later gate needs, as `tsc --noEmit` is. */
  builds_nothing: z.boolean().optional(),
  /** The folder, from the repository's root, of a project other than the task's own that must be installed for it. */
  project: z.string().optional(),
});
export type Gate = z.output<typeof Gate>;

export const Tally = z.object({ passed: z.number(), failed: z.number(), skipped: z.number() });
export type Tally = z.output<typeof Tally>;

export const GateResult = z.object({
  name: z.string(),
  command: z.string(),
  cwd: Gate.shape.cwd,
  env: Gate.shape.env,
  passed: z.boolean(),
  exit_code: z.number().nullable(),
  timed_out: z.boolean(),
  duration_ms: z.number(),
  output: z.string(),
  log: z.string(),
  tests: Tally.nullable(),
  flaky: z.boolean(),
  /** How a failure compares with the same gate on the base. */
  baseline: z
    .object({
      passed: z.boolean(),
      only_preexisting: z.boolean(),
      /** The failures cannot be compared by name, but the two runs ended alike and printed the same. */
      same_output: z.boolean().optional(),
      /** Why the base's run failed, in one line. */
      cause: z.string().optional(),
      new: names,
      preexisting: names,
      fixed: names,
    })
    .nullable(),
});
export type GateResult = z.output<typeof GateResult>;

/** What the gates covered, in a repository of several packages or projects. */
export const Gated = z.object({
  /** The packages that the gates were narrowed to; null if they were not narrowed. */
  packages: names.nullable(),
  /** The folders of the other projects that were gated. */
  projects: names,
  summary: z.string(),
});
export type Gated = z.output<typeof Gated>;

export const Gates = z.object({
  overall: z.enum(['PASS', 'FAIL', 'SKIP']),
  failed_gate: z.string().nullable(),
  results: z.array(GateResult),
  gated: Gated.optional(),
});
export type Gates = z.output<typeof Gates>;

/** What the gates showed of one commit. */
export const Verification = Gates.extend({
  findings: z.array(Finding),
  not_verified: names,
  /** As in the base, but for the machine and the time at which the gates ran. */
  unmet_pins: names.optional(),
  /**
   * The gates on the new source with the base's tests and configuration; absent if that was not run, or cannot vouch
   * for every edit. `red_without_config` is red with only the configuration put back.
   */
  base_checks: z.enum(['green', 'red', 'red_without_config']).optional(),
  /** The gates behind `results`, as they were before any narrowing. `land` runs these, so they are never redacted. */
  ran: z.array(Gate).optional(),
});
export type Verification = z.output<typeof Verification>;

export const Diffstat = z.object({ files: z.number(), insertions: z.number(), deletions: z.number() });
export type Diffstat = z.output<typeof Diffstat>;

export const Reason = z.object({ code: z.string(), message: z.string() });
export type Reason = z.output<typeof Reason>;

export const SignedPlan = Plan.extend({ by: z.string() });
export type SignedPlan = z.output<typeof SignedPlan>;

/** `unseen` lists the files that were cut from the diff which the reviewer got. */
export const SignedReview = Review.extend({ by: z.string(), unseen: names });
export type SignedReview = z.output<typeof SignedReview>;

/** A gate's command for a prompt, with the folder and the variables that it runs with. */
export function describeCommand({ command, cwd, env = {} }: Pick<Gate, 'command' | 'cwd' | 'env'>): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${shellQuote(value)}`);
  return `\`${command}\`${cwd ? ` in ${cwd}` : ''}${variables.length > 0 ? ` with ${variables.join(' ')}` : ''}`;
}

export function sumUsage(parts: Iterable<Usage>): Usage {
  const total = { input_tokens: 0, cached_input_tokens: 0, output_tokens: 0 };
  for (const part of parts) {
    total.input_tokens += part.input_tokens;
    total.cached_input_tokens += part.cached_input_tokens;
    total.output_tokens += part.output_tokens;
  }
  return total;
}

/** What counts against a limit. Cached tokens are part of the input, and count a tenth, which is about their price. */
export function tokensOf(parts: Iterable<Usage>): number {
  const { input_tokens, cached_input_tokens, output_tokens } = sumUsage(parts);
  return input_tokens - cached_input_tokens + Math.round(cached_input_tokens / 10) + output_tokens;
}

/** The executor's work has passed to another backend. `commit` is where the first one left it. */
export const Handover = z.object({ from: z.string(), to: z.string(), reason: Reason, commit: z.string().nullable() });
