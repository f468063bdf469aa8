import { describeFinding } from '../../protocol/findings.ts';
import { clip, paragraphs, section, someOf } from '../../system/text.ts';
import { criteriaOf, criteriaToJudge } from '../../task/contract.ts';
import { findingsWeighing } from '../../task/doubts.ts';
import type { ReviewDiff } from '../review-diff.ts';
import { evidence, gateLine, type PromptContext, terms } from './parts.ts';

export function reviewPrompt(context: PromptContext, diff: ReviewDiff): string {
  const { state, settings } = context;
  const { result, output = null, gates } = state.evidence ?? {};
  const account = [
    result?.summary,
    ...(result?.unresolved_issues.map((issue) => `Unresolved: ${issue}`) ?? []),
    output !== null && JSON.stringify(output),
  ];
  const notes = findingsWeighing('note', state).map(describeFinding);
  const criteria = criteriaToJudge(settings, state);
  const hasDoubts = criteria.length > criteriaOf(settings, state).length;
  return paragraphs(
    'You are the reviewer. A model did the work below, unattended, and it will be merged on your word. Green gates are not enough: decide whether a careful maintainer would merge it as it is.',
    terms(context, criteria),
    section(
      'Gates, which intray ran on this commit',
      gates?.results.length ? gates.results.map(gateLine) : 'None ran.',
    ),
    evidence('What else intray noticed', clip(notes.join('\n'), 10_000)),
    evidence("The executor's own account, which is only a claim", clip(account.filter(Boolean).join('\n'), 50_000)),
    diff.text
      ? evidence(`The diff from ${state.work.base?.commit}`, diff.text, 'diff')
      : state.work.change?.files.length === 0 && 'No file was changed.',
    diff.summarised.length > 0 &&
      `Left out for their size, as lockfiles or deleted files: ${someOf(diff.summarised, 50)}`,
    diff.unseen.length > 0 &&
      `THE DIFF IS CUT. It is too large to send whole, and you have not seen: ${someOf(diff.unseen, 50)}`,
    section('What to look for', LOOK_FOR),
    section('Your review', [CRITERIA_RULE, ...(hasDoubts ? [DOUBT_RULE] : []), ...VERDICT_RULES]),
  );
}

const LOOK_FOR = [
  'Unfinished work. Go through the objective clause by clause, and find the code that does each. A stub, a comment or an account that admits failure does not.',
  'Bugs. Trace the new code by hand on an input that its tests do not use, and on an edge. If you have a checkout, it is a copy that is thrown away: run the code there with inputs of your own.',
  'Checks that were bent to fit: source that special-cases its tests or asks whether it is under test, an expectation changed to match wrong behaviour, an assertion that can no longer fail, a silenced warning, a test of the change that would pass without it.',
  'Changes that nobody asked for: other behaviour altered or removed, a needless dependency, debug output or stray files.',
  'Do not fail work over taste. Style, naming, structure, a comment or a test that you would have added are risks at most. Fail it only for a concrete fault that you can point to.',
];

const CRITERIA_RULE =
  'Give every criterion, by its id, PASS, FAIL or UNCLEAR, with the evidence that you saw. UNCLEAR is for what the change itself leaves you unable to see, and not for code that it did not touch.';

const DOUBT_RULE =
  'A criterion whose id starts with D is a doubt: intray saw something suspect, and cannot tell whether it is wrong. Many are innocent. Give PASS if the objective calls for it or it hides nothing, and FAIL otherwise.';

const VERDICT_RULES = [
  'The verdict is PASS only if every criterion passes and you found none of the faults above. A fault outside the criteria is still a FAIL.',
  'Give PARTIAL if nothing fails but a criterion is UNCLEAR. On FAIL or PARTIAL, put the smallest change that would pass in repair_request.',
  'Use NEEDS_HUMAN, with questions, only for what the lead who set the task must decide, and BLOCKED only if you cannot read the work.',
];
