import { tokensOf } from '../../protocol/evidence.ts';
import type { State } from '../../protocol/state.ts';
import { commandLine, type Home } from '../../queue/home.ts';
import { actionsFor } from '../replies.ts';

/** The option that lifts a reason, where the lead may judge that right. */
const WAYS_OUT: Record<string, string> = {
  no_changes: 'allow=no_changes',
  preexisting_failures: 'allow=preexisting_failures',
  gate_needs_network: 'network=true',
};

/** Commands to paste. */
export function nextSteps(home: Home, state: State): string[] {
  const { request, reason } = state;
  const command = (verb: string, rest = ''): string => commandLine(home, verb, state.task_id, rest);
  const diff = state.change?.files.length ? [command('diff')] : [];
  if (request && state.state === 'waiting') {
    const actions = new Set(
      actionsFor(request).map((action) => (action === 'plan' || action === 'review' ? 'reply' : action)),
    );
    return [
      ...diff,
      ...(actions.has('reply') && state.verdict === null
        ? ['# Paste summary.md into a chat, and save its answer as answer.txt']
        : []),
      ...[...actions].map((verb) =>
        command(verb, verb === 'answer' ? ' "your answer"' : verb === 'reply' ? ' answer.txt' : ''),
      ),
    ];
  }
  if (reason?.code === 'dependency_failed') return [command('cancel')];
  const used = tokensOf(Object.values(state.usage));
  const wayOut =
    reason?.code === 'budget_exceeded'
      ? `max_tokens=${used * 2}`
      : state.review?.unseen.length
        ? 'review=none'
        : WAYS_OUT[reason?.code ?? ''];
  return [
    ...diff,
    ...(state.base ? [command('logs')] : []),
    ...(reason?.code === 'budget_exceeded'
      ? []
      : [command('retry', state.verdict === 'BLOCKED' ? '' : ' --text "what to do differently"')]),
    ...(wayOut ? [command('retry', ` --set ${wayOut}`)] : []),
  ];
}
