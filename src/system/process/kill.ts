import type { ChildProcess } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerating } from '../errors.ts';
import { RUN_VARIABLE } from './owner.ts';
import { findProcess, listProcesses, type ProcessId } from './process-table.ts';

const GRACE_MS = 300;

/**
 * Ends the processes that are provably ours, and waits until they are gone: those whose run variable starts with
 * `mark`, the recorded `leaders`, and whatever descends from these or shares a leader's group with them.
 */
export async function endProcesses(mark: string, leaders: readonly ProcessId[]): Promise<void> {
  const proven = new Map(leaders.map(({ pid, started }) => [pid, started]));
  const asked = new Set<number>();
  const deadline = performance.now() + GRACE_MS;
  for (;;) {
    const pids = findOurs(mark, proven, leaders);
    if (pids.length === 0) return;
    const overdue = performance.now() > deadline;
    const signalled = pids.filter((pid) =>
      overdue ? signal(pid, 'SIGKILL') : asked.has(pid) || signal(pid, 'SIGTERM'),
    );
    if (signalled.length === 0) return;
    for (const pid of signalled) asked.add(pid);
    await sleep(10);
  }
}

/** Ends a detached child that was started with `mark`, with its group and descendants, and closes its pipes. */
export async function endChild(child: ChildProcess, mark: string): Promise<void> {
  // Once Node has reaped a child, its pid may be another process's.
  const isReaped = child.exitCode !== null || child.signalCode !== null;
  const leader = child.pid === undefined || isReaped ? undefined : findProcess(child.pid);
  await endProcesses(mark, leader ? [leader] : []);
  for (const pipe of child.stdio) pipe?.destroy();
}

export function signal(pid: number, name: NodeJS.Signals): boolean {
  return tolerating(['ESRCH', 'EPERM'], () => process.kill(pid, name)) ?? false;
}

/** Adds what it finds to `proven`, since a child loses its link to us when its parent ends. */
function findOurs(mark: string, proven: Map<number, string>, leaders: readonly ProcessId[]): number[] {
  const table = listProcesses(`${RUN_VARIABLE}=${mark}`).filter(({ pid }) => pid !== process.pid);
  const pids = new Set<number>();
  const groups = new Set<number>();
  for (let known = -1; known !== pids.size;) {
    known = pids.size;
    for (const { pid, started, parent, group, marked } of table) {
      if (!marked && proven.get(pid) !== started && !pids.has(parent) && !groups.has(group)) continue;
      pids.add(pid);
      proven.set(pid, started);
      if (leaders.some((leader) => leader.pid === group)) groups.add(group);
    }
  }
  return [...pids];
}
