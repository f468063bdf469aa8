import { hash } from 'node:crypto';
import { readFileSync, type Stats, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDependency } from '../ecosystems/index.ts';
import { listModified } from '../git/checkout.ts';
import type { Gate, GateResult } from '../protocol/evidence.ts';
import { tolerating } from '../system/errors.ts';
import { statOf } from '../system/files.ts';
import { digest } from '../system/text.ts';
import { walk } from '../workspace/builds/snapshot.ts';
import type { GateRunner, Subject } from './gate-runner.ts';
import { isKnown } from './known-runs.ts';
import { mayBuild } from './names.ts';

/** What a checker keeps only to be quicker next time. */
const TOOL_CACHE = /(^|\/)(__pycache__|\.\w+cache|[^/]*\.tsbuildinfo)$/;
const LARGEST_READ = 16 * 1024 * 1024;

/** A gate's result before its turn, with the untracked files that it found. */
export interface Early {
  result: GateResult;
  found: string;
}

/** The gates with the build first, if that is known to be needed. This runs nothing. */
export async function inKnownOrder(runner: GateRunner, gates: readonly Gate[]): Promise<readonly Gate[]> {
  const build = buildToMove(runner, gates);
  if (!build || !isKnown(await markPath(runner, gates[0] ?? build, build))) return gates;
  return [build, ...gates.filter((gate) => gate !== build)];
}

/**
 * In many monorepos a package's types exist only once its siblings are built. What the base shows of that is kept for
 * the other bases with the same manifests.
 */
export async function needsBuildFirst(
  runner: GateRunner,
  base: Subject,
  gate: Gate,
  gates: readonly Gate[],
): Promise<boolean> {
  const build = gate === gates[0] && buildToMove(runner, gates);
  if (!build) return false;
  const isNeeded =
    !(await runner.baseline(base, gate, [])).passed && (await runner.baseline(base, gate, [build])).passed;
  if (isNeeded) writeFileSync(await markPath(runner, gate, build), '');
  return isNeeded;
}

/**
 * The earliest place at which a gate can be tried out of turn: after all that it may need. A gate that may build stays
 * where it is, since the gates before it must not see its output, and so does one whose leavings a later gate may need.
 */
export function earliestPlace({ workspace }: GateRunner, gates: readonly Gate[], gate: Gate): number {
  const index = gates.indexOf(gate);
  const isTest = ({ kind }: Gate): boolean => kind === 'test';
  const sharesFiles = (other: Gate): boolean => isTest(gate) && isTest(other) && other.cwd === gate.cwd;
  const mayBeNeeded = gates.slice(index + 1).some((later) => isTest(gate) && (mayBuild(later) || sharesFiles(later)));
  if (mayBuild(gate) || mayBeNeeded || workspace.settings.services.length > 0) return index;
  return gates.slice(0, index).findLastIndex((other) => mayBuild(other) || sharesFiles(other)) + 1;
}

/**
 * Judges a gate before its turn, and leaves the checkout as the gates that it passed over expect it. Undefined if the
 * result may be due to the order, so that the gate must run again in its turn.
 */
export async function tryOutOfTurn(
  runner: GateRunner,
  subject: Subject,
  judge: () => Promise<GateResult>,
): Promise<Early | undefined> {
  if (await hasRewrites(runner)) return undefined;
  const found = await digestUntracked(runner);
  const result = await judge();
  const { passed, baseline } = result;
  if (baseline && !baseline.only_preexisting && (baseline.passed || baseline.new.length > 0)) return { result, found };
  const didRewrite = await hasRewrites(runner);
  if (!passed || didRewrite || (await digestUntracked(runner)) !== found) await runner.load(subject);
  return passed && !didRewrite ? { result, found } : undefined;
}

/** Whether a gate whose turn has come would find the files that it found early. What the others left may fail it. */
export async function stillHolds(runner: GateRunner, { found }: Early): Promise<boolean> {
  return !(await hasRewrites(runner)) && (await digestUntracked(runner)) === found;
}

/** It goes by content, since a build that is made again has other times. */
async function digestUntracked({ workspace }: GateRunner): Promise<string> {
  const skips = (path: string): boolean => isDependency(path) || TOOL_CACHE.test(path);
  const entries = (await workspace.listUntracked())
    .filter((path) => !skips(path))
    .flatMap((path) => {
      const stats = statOf(join(workspace.tree, path));
      // Tests leave folders that nobody may read.
      const inside = stats?.isDirectory() && tolerating(['EACCES'], () => [...walk(workspace.tree, skips, path)]);
      return [[path, stats] as const, ...(inside || [])];
    });
  return digest(entries.map(([path, stats]) => [path, stats?.isFile() && stampOf(join(workspace.tree, path), stats)]));
}

/** A file that is too large to read, or unreadable, counts as changed whenever it is written. */
function stampOf(path: string, { size, ctimeMs }: Stats): string | number {
  return (size < LARGEST_READ && tolerating(['EACCES'], () => hash('sha1', readFileSync(path)))) || ctimeMs;
}

async function hasRewrites({ workspace }: GateRunner): Promise<boolean> {
  return (await listModified(workspace.checkout)).length > 0;
}

/** Gates that the user named keep their order. */
function buildToMove({ workspace }: GateRunner, gates: readonly Gate[]): Gate | undefined {
  if (gates[0]?.kind !== 'typecheck' || workspace.settings.gates) return undefined;
  return gates.find(({ kind }) => kind === 'build');
}

function markPath(runner: GateRunner, gate: Gate, build: Gate): Promise<string> {
  return runner.cachePath(undefined, gate, [build], 'build first');
}
