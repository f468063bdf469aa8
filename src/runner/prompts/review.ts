import { describeFinding } from '../../protocol/findings.ts';
import { clip, paragraphs, section, someOf } from '../../system/text.ts';
import { findingsOf } from '../../task/contract.ts';
import { evidence, gateLine, type PromptContext, terms } from './parts.ts';

export function reviewPrompt(context: PromptContext, diff: { text: string; unseen: string[] }): string {
  const { state } = context;
  const output = state.evidence?.output ?? null;
  const claim = [state.evidence?.result?.summary, output !== null && JSON.stringify(output)].filter(Boolean).join('\n');
  return paragraphs(
    'You are the reviewer. Judge whether the work below meets the objective and each criterion. Change nothing.',
    terms(context),
    section(
      'Gates, which intray ran on this commit',
      state.evidence?.gates?.results.length ? state.evidence?.gates.results.map(gateLine) : 'None ran.',
    ),
    evidence('What intray noticed', clip(findingsOf(state).map(describeFinding).join('\n'), 20_000)),
    evidence("The executor's own account, which is only a claim", clip(claim, 50_000)),
    diff.text
      ? evidence(`The diff from ${state.work.base?.commit}`, diff.text, 'diff')
      : diff.unseen.length === 0 && 'No file was changed.',
    diff.unseen.length > 0 &&
      `THE DIFF IS CUT. It is too large to send whole, and you have not seen: ${someOf(diff.unseen, 50)}`,
    section('Your review', [
      'Give every criterion, by its id, PASS, FAIL or UNCLEAR, with the evidence that you saw. What you could not see is UNCLEAR.',
      'The verdict is PASS only if every criterion passes and no test or check was bent to get there.',
      'On FAIL or PARTIAL, put the smallest change that would pass in repair_request.',
      'Use NEEDS_HUMAN, with questions, only for what the lead alone can decide.',
    ]),
  );
}
