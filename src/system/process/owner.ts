import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { digest } from '../text.ts';
import { findProcess, HAS_PROC } from './process-table.ts';

/** Children carry their owner's name in this variable, which is the proof that intray started them. */
export const RUN_VARIABLE = 'INTRAY_RUN';

const boot = digest(HAS_PROC ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8') : '', 6);
const pidNamespace = digest([hostname(), HAS_PROC ? readlinkSync('/proc/self/ns/pid') : ''], 6);

/** This process's name as the owner of claims, files and children. No other process will ever have it. */
export const SELF = [process.pid, findProcess(process.pid)?.started, boot, pidNamespace].join('-');

let marks = 0;

/** A value of the run variable for one child, by which its descendants are told from those of other children. */
export function newMark(): string {
  return `${SELF}/${++marks}/`;
}

/** An owner on another host, or in another container, is `elsewhere`: its pid means nothing here. */
export function livenessOf(owner: string): 'alive' | 'dead' | 'elsewhere' {
  const [pid, started, itsBoot, itsNamespace] = owner.split('-');
  if (itsNamespace !== pidNamespace) return 'elsewhere';
  return itsBoot === boot && findProcess(Number(pid))?.started === started ? 'alive' : 'dead';
}

export function isOfThisBoot(owner: string): boolean {
  return owner.endsWith(`-${boot}-${pidNamespace}`);
}

/** Whether a file that `owner` last touched at `touchedMs` may be taken over. */
export function isAbandoned(owner: string, touchedMs: number): boolean {
  const liveness = livenessOf(owner);
  return liveness === 'dead' || (liveness === 'elsewhere' && Date.now() - touchedMs > 120_000);
}
