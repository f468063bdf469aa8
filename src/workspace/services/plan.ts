import type { Service } from '../../protocol/options.ts';
import type { Environment } from '../../sandbox/environment.ts';

// What intray and its launcher, which runs inside the sandbox, agree on.

/** The command with which a model runs a gate, or anything else, with the services up. */
export const RUN_COMMAND = 'intray-run';
/** Set for a command that has a loopback of its own, where a server can have its usual port. */
export const PRIVATE_LOOPBACK = 'INTRAY_PRIVATE_LOOPBACK';
/** The line with which the launcher gives up. */
export const NOT_STARTED = /^intray: the .+ service did not start/;

export type Custom = Exclude<Service, string>;

export interface Postgres {
  name: 'postgres';
  /** The folder of its programs. */
  bin: string;
  /** A data folder as initdb leaves it. */
  template: string;
}

export interface Redis {
  name: 'redis';
  program: string;
}

/** A shell command, and the variables that it has besides the task's. */
export interface Step {
  name: string;
  command: string;
  env?: Environment;
}

export interface Plan {
  servers: (Postgres | Redis | Custom)[];
  /** The task's variables, as they were given. */
  env: Environment;
  /** The task's folder. */
  cwd: string;
  steps: Step[];
  /** The folder that keeps the data for the next command. Without one, the data is new and is thrown away. */
  data?: string;
}

/**
 * Postgres refuses to run as root, and a sandbox has no other user. In a user namespace with no mapping a process is
 * "nobody" to itself, and still owns its files.
 */
export function asNonRoot(argv: readonly string[]): string[] {
  return [...(process.getuid?.() === 0 && process.platform === 'linux' ? ['unshare', '--user'] : []), ...argv];
}
