import { Reply } from '../../protocol/reply.ts';
import { type State, tokensUsed } from '../../protocol/state.ts';
import { commandLine, type Home } from '../../store/home.ts';
import { actionsFor } from '../../task/replies.ts';

/** The commands for the replies that carry something. */
const ANSWERS: Partial<Record<Reply['action'], [verb: string, rest?: string]>> = {
  answer: ['answer', '"your answer"'],
  plan: ['reply', 'answer.txt'],
  review: ['reply', 'answer.txt'],
};

/** Commands to paste. */
export function nextSteps(home: Home, state: State): string[] {
  const { request, reason } = state;
  const command = (verb: string, rest?: string): string => commandLine(home, verb, state.task_id, rest);
  const steps = state.change?.files.length ? [command('diff')] : [];
  if (request && state.state === 'waiting') {
    if (state.verdict === null) steps.push('# Paste summary.md into a chat, and save its answer as answer.txt');
    return [...steps, ...actionsFor(request).map((action) => command(...(ANSWERS[action] ?? [action])))];
  }
  if (reason?.code === 'dependency_failed') return [command('cancel')];
  if (state.base) steps.push(command('logs'));
  if (reason?.code !== 'budget_exceeded') {
    steps.push(command('retry', state.verdict === 'BLOCKED' ? '' : '--text "what to do differently"'));
  }
  const wayOut = wayOutOf(state);
  return wayOut ? [...steps, command('retry', `--set ${wayOut}`)] : steps;
}

/** The option that lifts a task's reason, where the lead may judge that right. */
function wayOutOf(state: State): string | undefined {
  const code = state.reason?.code;
  if (code === 'budget_exceeded') return `max_tokens=${tokensUsed(state) * 2}`;
  if (state.review?.unseen.length) return 'review=none';
  if (code === 'no_changes' || code === 'preexisting_failures') return `allow=${code}`;
  if (code === 'gate_needs_tool') return 'gates="a command that can run here"';
  return code === 'gate_needs_network' ? 'network=true' : undefined;
}
