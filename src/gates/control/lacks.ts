import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Fault } from '../../system/errors.ts';
import { listPaths, remove, statOf } from '../../system/files.ts';
import type { GateRun } from '../gate-run.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { findLack } from './causes.ts';

// An empty file among the baselines marks a gate that lacked something on a base. A mark blocks nothing by itself: it
// only has the gate run again before the next task's model, so it cannot outlive the cure.

/** Throws if the gate lacks the same thing in `run` as on the base, and marks it. */
export async function refuseIfLacking(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  run: GateRun,
  onBase: GateRun,
): Promise<void> {
  const lack = findLack(gate, run, onBase, runner.workspace.settings);
  if (!lack) return;
  writeFileSync(await markPath(runner, base, gate), '');
  throw lack;
}

/** Whether any base of the repository has a mark. Unlike `findMarked`, this needs no workspace. */
export function hasMarks(repo: Repo): boolean {
  return listPaths(join(repo.pool, 'baselines'), /\.lack$/).length > 0;
}

export async function findMarked(runner: GateRunner, base: Subject, gates: readonly Gate[]): Promise<Gate[]> {
  const marked: Gate[] = [];
  for (const gate of gates) if (statOf(await markPath(runner, base, gate))) marked.push(gate);
  return marked;
}

/** Runs a marked gate on the base again. Returns what it still lacks, or takes the mark away. */
export async function lookAgain(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  earlier: readonly Gate[],
): Promise<Fault | undefined> {
  const run = await runner.runAndRemember(base, gate, earlier);
  const lack = findLack(gate, run, run, runner.workspace.settings);
  if (!lack) remove(await markPath(runner, base, gate));
  return lack;
}

async function markPath(runner: GateRunner, base: Subject, gate: Gate): Promise<string> {
  return (await runner.cachePath(base, gate, [], 'run')).replace(/\.json$/, '.lack');
}
