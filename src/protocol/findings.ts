import * as z from 'zod';

/**
 * Who decides each kind of finding. Any but a `note` is a doubt, which the reviewer must judge. A `weakening` needs the
 * lead's approval as well, and so do `content` and `dropped`, after one repair to put them right.
 */
const KINDS = {
  test_removed: 'weakening',
  test_disabled: 'weakening',
  tests_not_run: 'weakening',
  gate_changed: 'weakening',
  config_changed: 'weakening',

  secret: 'content',
  large_file: 'content',

  work_dropped: 'dropped',

  work_altered: 'doubt',
  base_checks_fail: 'doubt',
  unproven: 'doubt',
  assertion_edited: 'doubt',
  test_bent: 'doubt',
  test_replaced: 'doubt',
  weak_test: 'doubt',
  support_edited: 'doubt',
  config_edited: 'doubt',
  suppression_added: 'doubt',
  stub: 'doubt',
  games_tests: 'doubt',
  no_code: 'doubt',
  untested: 'doubt',
  ungated: 'doubt',
  dependency_added: 'doubt',
  stray_file: 'doubt',
  ignored_file: 'doubt',
  unclear_result: 'doubt',

  tests_edited: 'note',
  flaky: 'note',
  proof: 'note',
} as const;

type Kind = keyof typeof KINDS;
export type Weight = (typeof KINDS)[Kind];

/** Something that intray noticed about a change. */
export const Finding = z.object({
  kind: z.enum(Object.keys(KINDS) as [Kind, ...Kind[]]),
  file: z.string().nullable(),
  line: z.number().nullable(),
  message: z.string(),
});
export type Finding = z.output<typeof Finding>;

export function weightOf({ kind }: Finding): Weight {
  return KINDS[kind];
}

export function describeFinding({ file, line, message }: Finding): string {
  return file ? `${file}${line ? `:${line}` : ''}: ${message}` : message;
}

/** With its kind, by which the manual knows it. */
export function labelFinding(finding: Finding): string {
  return `${describeFinding(finding)} (${weightOf(finding) === 'note' ? 'note' : finding.kind})`;
}
