import { type Consequences, REASONS } from '../protocol/reasons.ts';
import { settingsAt } from '../protocol/settings.ts';
import { loadConfigOrDefaults } from '../store/config.ts';
import type { Home } from '../store/home.ts';
import { readState, readTask, requireTask } from '../store/tasks/records.ts';
import { curingOption } from '../task/cure.ts';
import { seenOf } from '../task/replies.ts';
import { readOverview } from './status/overview.ts';

/** What a retry of a task would do, and what it needs. */
export interface RetryAdvice {
  task_id: string;
  seen: string;
  reason?: { code: string; message: string };
  repeats?: Consequences['retry'];
  /** An option to set. If only the lead knows its value, `hint` describes it. `isNeeded` says that a retry fails without it. */
  cure?: { name: string; value: string; hint?: string; isNeeded: boolean };
}

export function adviseRetry(home: Home, id: string): RetryAdvice {
  const folder = requireTask(home, id);
  const state = readState(home, folder);
  const advice = { task_id: state.task_id, seen: seenOf(state) };
  if (!state.reason) return advice;
  const { retry, next } = REASONS[state.reason.code];
  const option = curingOption(settingsAt(readTask(home, folder), loadConfigOrDefaults(home).config, state), state);
  const [, name, hint, value = ''] = /^(\w+)=(?:"(.*)"|(.*))$/.exec(option ?? '') ?? [];
  const cure = name ? { name, value, hint, isNeeded: next === 'set' } : undefined;
  return { ...advice, reason: state.reason, repeats: retry, cure };
}

/** Leaves out rejected files, and tasks whose dependency failed, which continue by themselves once it passes. */
export async function listFailed(home: Home): Promise<string[]> {
  const { failed } = (await readOverview(home)).groups;
  return failed
    .filter(({ repo, reason }) => repo && reason?.code !== 'dependency_failed')
    .map(({ task_id }) => task_id);
}
