import { findHome } from '../../client/home.ts';
import { landByIds } from '../../client/land.ts';
import { isSuccess } from '../../delivery/candidate.ts';
import type { Landing, LandResult } from '../../protocol/landing.ts';
import { Fault } from '../../system/errors.ts';
import { paint } from '../../system/terminal.ts';
import { oneLine, plain } from '../../system/text.ts';
import { type Common, present, tell } from '../output.ts';
import { stopSignal } from '../signals.ts';

export async function land(
  options: Common & { all?: boolean; preview?: boolean; onto?: string; repo?: string },
  ids: string[],
): Promise<void> {
  if (Boolean(options.all) === ids.length > 0) throw new Fault('usage', 'Name the tasks to land, or give --all');
  const report = await landByIds(findHome(options.home), options.all ? 'all' : ids, {
    preview: options.preview,
    onto: options.onto,
    repo: options.repo,
    signal: stopSignal(),
    onProgress: tell,
  });
  present(
    options,
    report,
    () =>
      report.landings.map((landing) => describe(landing, report.preview)).join('\n\n') || 'Nothing is ready to land.',
  );
  if (!report.complete) process.exitCode = 1;
}

function describe({ repo, branch, from, to, moved, tasks }: Landing, preview: boolean): string {
  const motion = moved ? `${from?.slice(0, 8)} -> ${to?.slice(0, 8)}` : preview ? 'preview' : 'not moved';
  const heading = repo ? `${paint('bold', oneLine(`${repo} ${branch}`))} (${motion})` : paint('bold', 'Other tasks');
  const green = tasks.filter(({ result }) => result === 'green' || result === 'landed');
  return [heading, ...[...green, ...tasks.filter((outcome) => !green.includes(outcome))].flatMap(describeResult)].join(
    '\n',
  );
}

function describeResult(outcome: LandResult, index: number, all: LandResult[]): string[] {
  const { task_id, result, log, redo } = outcome;
  // What holds up a whole landing is said once, under the last of its tasks.
  const detail = result === 'held' && all[index + 1]?.detail === outcome.detail ? '' : outcome.detail;
  const colour = isSuccess(outcome) ? 'green' : 'red';
  const more = [detail, log, redo].flatMap((line) => (line ? [`${' '.repeat(12)}${plain(line)}`] : []));
  return [`  ${paint(colour, result.padEnd(9))} ${oneLine(task_id)}`, ...more];
}
