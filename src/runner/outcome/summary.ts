import { Plan, Review } from '../../protocol/answers.ts';
import { labelFinding } from '../../protocol/findings.ts';
import { strictSchema } from '../../protocol/json-schema.ts';
import type { Outcome } from '../../protocol/outcome.ts';
import { clip, fenced, oneLine, paragraphs, plain, plural, section } from '../../system/text.ts';
import { describeReview } from '../../task/review-words.ts';
import { gateLine } from '../prompts/parts.ts';

/** `summary.md`: the outcome for a person. A request's can be pasted into a chat with a model as it is. */
export function summaryOf(outcome: Outcome, objective: string): string {
  return `${plain(outcome.kind ? requestText(outcome, outcome.kind) : outcomeText(outcome, objective))}\n`;
}

function outcomeText(outcome: Outcome, objective: string): string {
  const { diffstat, gates, review, files_modified: files } = outcome;
  const judged = describeReview(outcome);
  const failed = gates.results.find(({ name }) => name === gates.failed_gate);
  const size = `${plural(diffstat.files, 'file')}, +${diffstat.insertions} -${diffstat.deletions}`;
  const listed = (items: string[] | undefined): string => (items?.length ? fenced(items.join('\n')) : '');
  return paragraphs(
    `# ${oneLine(outcome.task_id).replace(/[<[`]/g, '\\$&')}: ${outcome.verdict}${outcome.reason ? ` (${outcome.reason.code})` : ''}`,
    fenced(outcome.summary),
    section('Questions', listed(outcome.questions)),
    section('Asked for', fenced(clip(objective, 2000))),
    outcome.commit &&
      section(
        'Change',
        `\`${outcome.branch}\` at ${outcome.commit.slice(0, 12)}: ${size}\n\n${listed([...files.slice(0, 50), ...(files.length > 50 ? ['…'] : [])])}`,
      ),
    outcome.plan && !outcome.result && section(`Plan, by ${outcome.plan.by}`, listed(planLines(outcome.plan))),
    outcome.result?.summary !== outcome.summary &&
      section('What the executor says', outcome.result?.summary && fenced(outcome.result.summary)),
    section('Who did what', listed(contributions(outcome))),
    section('Gates', gates.results.map(gateLine)),
    section('What was gated', gates.gated && fenced(gates.gated.summary)),
    failed && `${fenced(failed.output)}\n\nThe whole log: \`${failed.log}\``,
    review &&
      section(
        `Review, by ${review.by}: ${judged?.verdict}`,
        listed([...(judged?.lines ?? []), ...review.risks.map((risk) => `Risk: ${risk}`)]),
      ),
    outcome.output !== null && section('Output', fenced(JSON.stringify(outcome.output, null, 2), 'json')),
    section('Findings', listed(outcome.findings.map(labelFinding))),
    section('Not verified', outcome.not_verified),
    outcome.next_steps && section('Next', fenced(outcome.next_steps.join('\n'), 'sh')),
  );
}

/** The whole plan, since approving it accepts its scope and its risks too. */
function planLines(plan: Plan): string[] {
  const labelled = {
    Objective: plan.objective ? [plan.objective] : [],
    Step: plan.steps,
    Risk: plan.risks,
    'Needs approval': plan.approval_gates,
    Question: plan.questions,
    'May change': plan.scope.allow,
    'Must not change': plan.scope.deny,
    Constraint: plan.constraints,
    'Not a goal': plan.non_goals,
    Criterion: plan.acceptance_criteria.map(({ text }) => text),
    Verification: plan.verification,
  };
  return Object.entries(labelled).flatMap(([label, items]) => items.map((item) => `${label}: ${item}`));
}

/** Empty unless the work has changed hands. */
function contributions({ handovers, executor, plan, review }: Outcome): string[] {
  if (handovers.length === 0) return [];
  return [
    ...(plan ? [`${plan.by} planned.`] : []),
    ...handovers.map(
      ({ from, to, reason, commit }) =>
        `${from} handed over to ${to}${commit ? ` at ${commit.slice(0, 12)}` : ''} (${reason.code}): ${oneLine(reason.message, 300)}`,
    ),
    ...(executor ? [`${executor} was the last executor.`] : []),
    ...(review ? [`${review.by} reviewed.`] : []),
  ];
}

function requestText({ prompt, task_id, request_id }: Outcome, kind: 'plan' | 'review'): string {
  const envelope = JSON.stringify({ reply_to: task_id, request_id, action: kind, [kind]: {} }, null, 2);
  return paragraphs(
    prompt,
    section(
      'How to answer',
      `Reply with this JSON in one code block. Keep its first three fields as they are, and fill in "${kind}".`,
    ),
    fenced(envelope, 'json'),
    `The schema of "${kind}":`,
    fenced(JSON.stringify(strictSchema(kind === 'plan' ? Plan : Review)), 'json'),
  );
}
