import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../protocol/evidence.ts';
import type { Access } from '../../sandbox/access.ts';
import { tempInside } from '../../sandbox/codex/sandbox.ts';
import { erase } from '../../system/erase.ts';
import { Fault } from '../../system/errors.ts';
import { makeFolder, readTail, remove } from '../../system/files.ts';
import { plain, shellQuote } from '../../system/text.ts';
import { commandOf } from '../gate-folder.ts';
import { packageCaches } from '../sandboxing/access.ts';
import type { Workspace } from '../workspace.ts';
import { commandFolder, LAUNCHER } from './files.ts';
import { type Plan, RUN_COMMAND, type Step } from './plan.ts';
import { findPostgres, findRedis } from './programs.ts';
import { inTurn } from './turns.ts';
import { givenVariables, servicesOf } from './variables.ts';

/** In the workspace's temporary folder, which lasts from gate to gate and is emptied with each checkout. */
const DATA = '.intray-services';
const CHECK_SECONDS = 600;

/** The shell command that runs a gate between the start and the end of the task's services. */
export async function withServices(
  workspace: Workspace,
  gate: Pick<Gate, 'name' | 'command' | 'cwd' | 'env'>,
): Promise<string> {
  const step = stepOf(workspace, gate);
  if (servicesOf(workspace.settings).length === 0) return step.command;
  const access = workspace.describeAccess('gate');
  return launch({ ...(await planFor(workspace, access)), steps: [step], data: join(tempInside(access), DATA) });
}

/** Has the next gate find its services empty. */
export function eraseServiceData({ lease }: Workspace): Promise<void> {
  return erase(join(lease.path, 'tmp', DATA));
}

/** Starts and stops the services on the checkout, and throws with the log of one that does not come up. */
export async function checkServices(workspace: Workspace, log: string): Promise<void> {
  remove(log);
  const command = await withServices(workspace, { name: 'services', command: 'true' });
  const { exitCode } = await inTurn(workspace, () =>
    workspace.run('gate', { name: 'services', command, log, timeoutSeconds: CHECK_SECONDS }),
  );
  if (exitCode === 0) return;
  const said = plain(readTail(log, 5000))
    .trim()
    .replace(/^intray: the/, 'The');
  throw new Fault(
    'service_failed',
    said || 'The services did not start',
    `Mend what ${log} names, or change "services".`,
  );
}

/** Writes the command with which the executor runs these gates, or anything else, with the services up. */
export async function writeRunCommand(workspace: Workspace, gates: readonly Gate[]): Promise<void> {
  if (servicesOf(workspace.settings).length === 0) return;
  const plan = await planFor(workspace, workspace.describeAccess('model'));
  const script = `#!/bin/sh\n${launch({ ...plan, steps: gates.map((gate) => stepOf(workspace, gate)) })} "$@"\n`;
  writeFileSync(join(makeFolder(commandFolder(workspace.lease.path)), RUN_COMMAND), script, { mode: 0o700 });
}

async function planFor(
  { settings, config, supervisor }: Workspace,
  { inherited, cwd }: Access,
): Promise<Omit<Plan, 'steps'>> {
  const servers: Plan['servers'] = [];
  for (const service of servicesOf(settings)) {
    if (service === 'postgres') servers.push(await findPostgres(inherited, packageCaches(config), supervisor.signal));
    else servers.push(service === 'redis' ? findRedis(inherited) : service);
  }
  return { servers, env: givenVariables(settings), cwd };
}

function stepOf({ tree, repo }: Workspace, gate: Pick<Gate, 'name' | 'command' | 'cwd' | 'env'>): Step {
  return { name: gate.name, command: commandOf(tree, repo.folder, gate), env: gate.env };
}

function launch(plan: Plan): string {
  const words = [process.execPath, LAUNCHER, JSON.stringify(plan)].map(shellQuote).join(' ');
  return `export INTRAY_NODE_OPTIONS="$NODE_OPTIONS"; unset NODE_OPTIONS; exec ${words}`;
}
