import type { TaskStatus } from '../client/lookup.ts';
import { describePlace } from '../client/status/landing-words.ts';
import { tokensOf } from '../protocol/evidence.ts';
import { describeFinding, labelFinding } from '../protocol/findings.ts';
import type { StackPlace } from '../protocol/landing.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { State } from '../protocol/state.ts';
import { cachedNote, compact, duration } from '../system/figures.ts';
import { paint } from '../system/terminal.ts';
import { clip, oneLine, plain, plural, someOf } from '../system/text.ts';
import { describeReview } from '../task/review-words.ts';
import { describePullRequest, paintVerdict } from './output.ts';

type Field = [label: string, value: string | false | null | undefined];

export function describeStatus(
  { stored, state, branch, pull_request }: TaskStatus,
  base?: string,
  stack?: StackPlace,
): string {
  const task = stored
    ? describeOutcome(stored.outcome, stored.path, base)
    : state
      ? describeState(state, branch, base)
      : '';
  return layOut(task, [
    ['Stack', stack && describePlace(stack)],
    ['Forge', pull_request && describePullRequest(pull_request).join('\n')],
  ]);
}

function describeState(state: State, branch: string | undefined, base: string | undefined): string {
  const heading = `${paint('bold', oneLine(state.task_id))}  ${state.state}, ${state.progress}%`;
  return layOut(heading, [
    ['Phase', `${state.phase}, attempt ${state.attempt}`],
    ['Now', state.waiting_for ? `Waits for ${state.waiting_for}` : state.activity],
    ['Command', state.command && `${state.command.name} (pid ${state.command.pid})`],
    ['Worker', state.worker],
    ['Base', base],
    ['Branch', branch],
  ]);
}

function describeOutcome(outcome: Outcome, path: string, base: string | undefined): string {
  const { diffstat, gates, reason, questions, seconds } = outcome;
  const review = describeReview(outcome);
  // A request to approve weakened checks names them already.
  const findings = outcome.findings
    .filter((finding) => !questions?.some((it) => it.includes(describeFinding(finding))))
    .map(labelFinding);
  const gateWords = gates.results.map(
    ({ name, passed, flaky, duration_ms }) =>
      `${name} ${passed ? (flaky ? 'flaky' : 'passed') : 'FAILED'} (${duration(duration_ms / 1000)})`,
  );
  const failed = gates.results.find(({ name }) => name === gates.failed_gate);
  return layOut(
    `${paint('bold', oneLine(outcome.task_id))}  ${paintVerdict(outcome.verdict)}${reason ? ` (${reason.code})` : ''}`,
    [
      ['Summary', clip(outcome.summary, 4000)],
      ['Asks', questions?.join('\n')],
      ['Plan', !outcome.result && outcome.plan?.steps.join('\n')],
      ['Base', base],
      ['Branch', outcome.branch && `${outcome.branch} at ${outcome.commit?.slice(0, 10)}`],
      [
        'Change',
        diffstat.files > 0 && `+${diffstat.insertions} -${diffstat.deletions} in ${someOf(outcome.files_modified, 5)}`,
      ],
      ['Gates', gateWords.join(', ')],
      ['Gated', gates.gated?.summary],
      ['Output', failed?.output ?? (outcome.output !== null && JSON.stringify(outcome.output, null, 2))],
      ['Review', review && [`${review.verdict} by ${outcome.review?.by}`, ...review.lines].join('\n')],
      ['Findings', findings.join('\n')],
      ['Unverified', outcome.not_verified.join('\n')],
      [
        'Cost',
        outcome.attempts > 0 &&
          `${plural(outcome.attempts, 'attempt')}, ${duration(seconds)}, ${compact(tokensOf([outcome.usage]))} tokens${cachedNote(outcome.usage.cached_input_tokens)}`,
      ],
      ['Worker', outcome.worker],
      ['File', path],
      ['Next', outcome.next_steps?.join('\n')],
    ],
  );
}

function layOut(heading: string, fields: Field[]): string {
  const lines = fields.flatMap(([label, value]) =>
    value ? [`  ${paint('dim', label.padEnd(11))}${plain(value).replace(/\n(?=.)/g, `\n${' '.repeat(13)}`)}`] : [],
  );
  return [heading, ...lines].join('\n');
}
