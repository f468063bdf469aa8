import { describeCommand } from '../../protocol/evidence.ts';
import { paragraphs, section } from '../../system/text.ts';
import { criteriaOf, gatesOf } from '../../task/contract.ts';
import { evidence, type PromptContext, terms } from './parts.ts';

const MOST_FILES = 400;

export function planPrompt(context: PromptContext, files: readonly string[]): string {
  const more = files.length > MOST_FILES ? `\n[and ${files.length - MOST_FILES} more]` : '';
  return paragraphs(
    'You are the planner. Write a plan that another engineer will carry out unattended. Change nothing yourself.',
    terms(context, context.settings.acceptance_criteria.length > 0 ? criteriaOf(context.settings, context.state) : []),
    section('Gates that the work must pass', gatesOf(context.settings, context.state.work.base).map(describeCommand)),
    evidence("The repository's files", files.slice(0, MOST_FILES).join('\n') + more),
    section('Your plan', [
      'Keep it to the smallest change that meets the objective.',
      'Add acceptance criteria that can be judged from a diff. You may narrow the scope with globs, and empty lists leave it as it is. You cannot widen it, or drop a criterion or a gate.',
      'Under approval_gates, list any step that deploys, deletes data, sends, publishes, buys or changes credentials.',
      'A question or an approval gate stops the work until a person answers, so raise one only if you must.',
    ]),
  );
}
