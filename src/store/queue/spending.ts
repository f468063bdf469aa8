import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, readText } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** Notes tokens under today's date. `key` names the run, so one that is noted twice counts once. */
export function noteSpending(home: Home, key: string, tokens: number): void {
  if (tokens <= 0) return;
  makeFolder(join(home.agent, 'spending'));
  appendFileSync(todayPath(home), `\n${key} ${tokens}`);
}

export function spentToday(home: Home): number {
  const runs = new Map<string, number>();
  for (const [, key = '', tokens] of readText(todayPath(home))?.matchAll(/^(\S+) (\d+)$/gm) ?? []) {
    runs.set(key, Number(tokens));
  }
  return [...runs.values()].reduce((total, tokens) => total + tokens, 0);
}

export function nextMidnight(): Date {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + 1);
}

function todayPath(home: Home): string {
  const now = new Date();
  const day = [now.getFullYear(), now.getMonth() + 1, now.getDate()]
    .map((part) => String(part).padStart(2, '0'))
    .join('-');
  return join(home.agent, 'spending', `${day}.log`);
}
