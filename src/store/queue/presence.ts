import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { succeeds } from '../../system/errors.ts';
import { listFolder, makeFolder, remove, statOf } from '../../system/files.ts';
import { isAbandoned, SELF } from '../../system/process/owner.ts';
import type { Home } from '../home.ts';

/** Says that this process is an agent of the home. Repeating it is the heartbeat that other hosts see. */
export function announceAgent(home: Home): void {
  const path = join(agentsPath(home), SELF);
  const now = new Date();
  if (succeeds(['ENOENT'], () => utimesSync(path, now, now))) return;
  makeFolder(agentsPath(home));
  writeFileSync(path, '');
}

export function retireAgent(home: Home, owner = SELF): void {
  remove(join(agentsPath(home), owner));
}

export function listAgents(home: Home): { owner: string; isRunning: boolean }[] {
  return listFolder(agentsPath(home)).map((owner) => ({
    owner,

    isRunning: !isAbandoned(owner, statOf(join(agentsPath(home), owner))?.mtimeMs ?? 0),
  }));
}

export function isAgentRunning(home: Home): boolean {
  return listAgents(home).some(({ isRunning }) => isRunning);
}

function agentsPath(home: Home): string {
  return join(home.agent, 'agents');
}
