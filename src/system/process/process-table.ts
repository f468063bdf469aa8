import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { tolerating } from '../errors.ts';

/** A pid alone may be reused; with its start time it names one process. */
export interface ProcessId {
  pid: number;
  started: string;
}

export interface ProcessEntry extends ProcessId {
  parent: number;
  group: number;
}

export const HAS_PROC = process.platform === 'linux';

/** The process, unless it is gone or a zombie. */
export function findProcess(pid: number): ProcessEntry | undefined {
  if (!HAS_PROC) return askPs(['-p', String(pid)])[0];
  const stat = readProc(pid, 'stat');
  // The command's name may hold spaces and brackets, so fields are counted from its end.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!fields?.[19] || fields[0] === 'Z' || fields[0] === 'X') return undefined;
  return { pid, parent: Number(fields[1]), group: Number(fields[2]), started: fields[19] };
}

/** Every live process, and whether its environment holds `marker`. */
export function listProcesses(marker: string): (ProcessEntry & { marked: boolean })[] {
  if (!HAS_PROC) return askPs(['-axEww']).map((entry) => ({ ...entry, marked: entry.command.includes(` ${marker}`) }));
  return readdirSync('/proc').flatMap((name) => {
    const entry = /^\d+$/.test(name) ? findProcess(Number(name)) : undefined;
    return entry ? [{ ...entry, marked: `\0${readProc(entry.pid, 'environ')}`.includes(`\0${marker}`) }] : [];
  });
}

function readProc(pid: number, file: string): string | undefined {
  return tolerating(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'], () => readFileSync(`/proc/${pid}/${file}`, 'latin1'));
}

function askPs(selection: string[]): (ProcessEntry & { command: string })[] {
  const { stdout } = spawnSync('/bin/ps', [...selection, '-o', 'pid=,ppid=,pgid=,stat=,lstart=,command='], {
    encoding: 'utf8',
    env: { LC_ALL: 'C', TZ: 'UTC' },
    maxBuffer: Infinity,
  });
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.{24}) (.*)$/gm)].map((row) => ({
    pid: Number(row[1]),
    parent: Number(row[2]),
    group: Number(row[3]),
    started: String(Date.parse(`${row[4]} UTC`)),
    command: row[5] ?? '',
  }));
}
