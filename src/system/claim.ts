import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { Fault, succeeds, tolerating } from './errors.ts';
import { ageMs, listFolder, makeFolder, parseOwn, readText, remove } from './files.ts';
import { endProcesses } from './process/kill.ts';
import { isOfThisBoot, livenessOf, SELF } from './process/owner.ts';
import type { ProcessId } from './process/process-table.ts';

const LOCK = { realpath: false, stale: 60_000 };
const POLL_MS = 100;

/** The exclusive right to a task or a workspace. */
export interface Claim {
  /** Aborts if the lock is taken away. */
  lost: AbortSignal;
  /** Notes a child, so that whoever takes over can end it. */
  record(child: ProcessId): void;
  release(): void;
}

/**
 * Claims what `folder` guards, or returns undefined when a live process holds it.
 *
 * Taking over a stale lock is not exclusive, and a sleeping laptop looks stale. So claims are numbered files: the
 * next number is won with link(), and only after the last was released (emptied) or its owner is provably dead.
 */
export async function tryClaim(folder: string): Promise<Claim | undefined> {
  const last = lastNumber(folder);
  const previous = readClaim(join(folder, String(last)));
  if (previous && isHeld(previous.owner, join(folder, String(last)))) return undefined;
  // The dead owner's children are ended first: the takeover deletes their record, and a crash could then lose them.
  if (previous && isOfThisBoot(previous.owner)) await endProcesses(`${previous.owner}/`, previous.children);

  const name = String(last + 1);
  const path = join(makeFolder(folder), name);
  if (!linkOwner(path)) return undefined;
  // If this process was suspended, others may have claimed this number, moved on and deleted its file.
  if (lastNumber(folder) !== last + 1) return undefined;
  for (const other of listFolder(folder)) {
    if (other !== name && Number.parseInt(other) <= last + 1) remove(join(folder, other));
  }
  return hold(path);
}

/** Waits for the claim on `folder`, and holds it while `work` runs. */
export async function withClaim<T>(folder: string, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (;;) {
    signal.throwIfAborted();
    const claim = await tryClaim(folder);
    if (claim) return work().finally(() => claim.release());
    await sleep(POLL_MS);
  }
}

export function isClaimed(folder: string): boolean {
  const path = join(folder, String(lastNumber(folder)));
  const owner = readClaim(path)?.owner;
  return owner !== undefined && isHeld(owner, path);
}

function hold(path: string): Claim {
  const controller = new AbortController();
  const vacate = (): void => tolerating(['ENOENT'], () => fs.truncateSync(path));
  const onCompromised = (): void => controller.abort(new Fault('claim_lost', `The lock on ${path} was taken away`));
  try {
    const unlock = lockfile.lockSync(path, { ...LOCK, onCompromised });
    return {
      lost: controller.signal,
      record: (child) => fs.appendFileSync(path, `${JSON.stringify(child)}\n`),
      release() {
        if (!controller.signal.aborted) unlock();
        vacate();
      },
    };
  } catch (error) {
    vacate();
    throw error;
  }
}

function linkOwner(path: string): boolean {
  const draft = `${path}.${SELF}`;
  try {
    fs.writeFileSync(draft, `${JSON.stringify({ owner: SELF })}\n`);
    return succeeds(['EEXIST', 'ENOENT'], () => fs.linkSync(draft, path));
  } finally {
    remove(draft);
  }
}

function isHeld(owner: string, path: string): boolean {
  const liveness = livenessOf(owner);
  if (liveness !== 'elsewhere') return liveness === 'alive';
  // The owner is on another host or in another container, so only its lock's heartbeat shows whether it lives.
  return lockfile.checkSync(path, LOCK) || ageMs(path) < LOCK.stale;
}

function lastNumber(folder: string): number {
  return Math.max(0, ...listFolder(folder).map(Number).filter(Number.isInteger));
}

function readClaim(path: string): { owner: string; children: ProcessId[] } | undefined {
  const [first, ...rest] = readText(path)?.split('\n') ?? [];
  const owner = parseOwn<{ owner?: string }>(first)?.owner;
  return owner ? { owner, children: rest.flatMap((line) => parseOwn<ProcessId>(line) ?? []) } : undefined;
}
