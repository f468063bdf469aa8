// The review page bundles this file, so it imports nothing of Node's.
import type { LandingRun, StackPlace } from '../../protocol/landing.ts';

/** One line on a landing, as `status` and the page show it. */
export function describeRun({ preview, state, tasks, targets, results, message }: LandingRun): string {
  const [only] = targets;
  const where = targets.length > 1 ? ` on ${targets.length} branches` : only ? ` on ${describeTarget(only)}` : '';
  const subject = `${preview ? 'Preview' : 'Landing'} of ${tasks} ${tasks === 1 ? 'task' : 'tasks'}${where}`;
  const counts = Object.entries(results).map(
    ([result, count]) => `${count} ${result === 'needs' ? 'built on a task that is not landing' : result}`,
  );
  const standing = [...(state === 'finished' ? [] : [state]), ...counts].join(', ');
  return `${subject}: ${standing}. ${message}`.trim();
}

function describeTarget({ repo, branch }: { repo: string; branch: string }): string {
  return `${branch} in ${repo.split('/').at(-1)}`;
}

/** Whether it ended without a result for each of its tasks. */
export function isCutShort({ state }: LandingRun): boolean {
  return state !== 'running' && state !== 'finished';
}

export function describePlace({ state, detail, resolution }: StackPlace): string {
  return `${state}: ${detail || (resolution ? `fitted in by ${resolution}` : 'green together with the rest')}`;
}
