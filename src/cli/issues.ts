import type { Wanted } from '../client/submitting/issues.ts';
import type { Acceptance } from '../client/submitting/submit.ts';
import type { Home } from '../store/home.ts';
import { Fault } from '../system/errors.ts';
import { oneLine } from '../system/text.ts';
import { warn } from './output.ts';

/** The issues that the arguments of `add` ask for. An address among other words is part of a prompt. */
export function issuesIn(given: string | undefined, label: string | undefined): Wanted | undefined {
  if (label === undefined) {
    if (given === undefined) throw new Fault('usage', "Give a prompt, a .md or .json file, an issue's URL or --label");
    return /^https?:\/\/\S+\/issues\/\d+\/?([?#]\S*)?$/.test(given.trim()) ? { url: given.trim() } : undefined;
  }
  if (given !== undefined) throw new Fault('usage', 'Give a task or --label, not both');
  // Both forges read a comma as the start of another label.
  if (!label.trim() || label.includes(',')) throw new Fault('usage', '--label takes one name, with no comma');
  return { label: label.trim() };
}

export async function addIssues(home: Home, wanted: Wanted, flags: Record<string, unknown>): Promise<Acceptance[]> {
  const accepted = await (await import('../client/submitting/issues.ts')).submitIssues(home, wanted, flags);
  for (const { task_id, repeated } of accepted) if (repeated) warn(`${task_id} was queued before, and stays as it is.`);
  if ('label' in wanted && accepted.length === 0) warn(`No open issue has the label "${oneLine(wanted.label)}".`);
  return accepted;
}
