import type { CommandContext } from '../gates/standalone.ts';
import { backendsOf, needsSandbox, settingsOf } from '../protocol/settings.ts';
import type { Check } from './check.ts';
import { claudesInUse } from './claude.ts';
import { checkForges } from './forge.ts';
import { checkMachine } from './machine.ts';
import { rehearse } from './rehearse.ts';
import { checkService } from './service.ts';
import { listTonight } from './tonight.ts';

/** Everything that the night's tasks need, but for the model. */
export async function examine(context: CommandContext, repos: readonly string[]): Promise<Check[]> {
  const { planned, checks: queued } = await listTonight(context, repos);
  const tasks = planned.length > 0 ? planned.map(({ task }) => task) : [{ repo: '' }];
  const settings = tasks.map((task) => settingsOf(task, context.config));
  const claudes = claudesInUse(context.config, settings);
  const machine = await checkMachine(context, {
    needsSandbox: settings.some((each) => needsSandbox(each, context.config)),
    asksCodex: settings.flatMap(backendsOf).some((name) => (context.config.backends[name]?.type ?? name) === 'codex'),
    claudes,
  });
  // Each repository would only repeat the machine's problem.
  const canRun = !machine.some(
    ({ name, status }) => status === 'fail' && ['codex', 'sandbox', 'git', 'disk'].includes(name),
  );
  const { checks, programs } = await rehearse(context, canRun ? planned : []);
  const forges = await checkForges(
    context,
    planned.map(({ task }) => task.repo),
  );
  return [
    ...machine,
    ...(await checkService(context, [...programs, ...claudes.map(({ bin = 'claude' }) => bin)])),
    ...forges,
    ...queued,
    ...checks,
  ];
}
