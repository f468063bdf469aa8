import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder, readText } from '../../system/files.ts';
import type { Home } from '../home.ts';

/** `tokens` is what counts against a limit, and `cached` is the cached input in full. */
export interface Spent {
  tokens: number;
  cached: number;
}

/** Notes tokens under today's date. `key` names the run, so one that is noted twice counts once. */
export function noteSpending(home: Home, key: string, { tokens, cached }: Spent): void {
  if (tokens <= 0) return;
  makeFolder(spendingPath(home));
  appendFileSync(todayPath(home), `\n${key} ${tokens}${cached > 0 ? ` ${cached}` : ''}`);
}

export function spentToday(home: Home): Spent {
  const runs = new Map<string, Spent>();
  for (const [, key = '', tokens, cached = 0] of readText(todayPath(home))?.matchAll(/^(\S+) (\d+)(?: (\d+))?$/gm) ??
    []) {
    runs.set(key, { tokens: Number(tokens), cached: Number(cached) });
  }
  const sum = (field: keyof Spent): number => [...runs.values()].reduce((total, run) => total + run[field], 0);
  return { tokens: sum('tokens'), cached: sum('cached') };
}

export function spendingPath(home: Home): string {
  return join(home.agent, 'spending');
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
  return join(spendingPath(home), `${day}.log`);
}
