import { REASONS } from '../../protocol/reasons.ts';
import { Reply } from '../../protocol/reply.ts';
import type { Settings } from '../../protocol/settings.ts';
import type { State } from '../../protocol/state.ts';
import { commandLine, type Home } from '../../store/home.ts';
import { curingOption } from '../../task/cure.ts';
import { actionsFor } from '../../task/replies.ts';

/** The commands for the replies that carry something. */
const ANSWERS: Partial<Record<Reply['action'], [verb: string, rest?: string]>> = {
  answer: ['answer', '"your answer"'],
  plan: ['reply', 'answer.txt'],
  review: ['reply', 'answer.txt'],
};

/** Commands to paste. */
export function nextSteps(home: Home, settings: Settings, state: State): string[] {
  const { request, reason } = state;
  const command = (verb: string, rest?: string): string => commandLine(home, verb, state.task_id, rest);
  const steps = state.work.change?.files.length ? [command('diff')] : [];
  if (request && state.state === 'waiting') {
    if (state.verdict === null) steps.push('# Paste summary.md into a chat, and save its answer as answer.txt');
    return [...steps, ...actionsFor(request).map((action) => command(...(ANSWERS[action] ?? [action])))];
  }
  if (!reason) return steps;
  const { next } = REASONS[reason.code];
  if (next === 'cancel') return [command('cancel')];
  const wayOut = curingOption(settings, state);
  return [
    ...steps,
    ...(state.work.base ? [command('logs')] : []),
    ...(next === 'set' ? [] : [command('retry', next === 'advise' ? '--text "what to do differently"' : '')]),
    ...(wayOut ? [command('retry', `--set ${wayOut}`)] : []),
  ];
}
