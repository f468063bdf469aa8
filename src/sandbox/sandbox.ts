import { type Exit, supervise, type Supervisor } from '../system/process/supervise.ts';
import type { Access } from './access.ts';
import { pathFrom } from './environment.ts';

export interface Script {
  name: string;
  command: string;
  log: string;
  timeoutSeconds: number;
}

/** What runs setup and gates. */
export interface Sandbox {
  /** Runs a shell command with the given access. */
  run(script: Script, access: Access, supervisor: Supervisor): Promise<Exit>;
}

/** For `"danger-full-access"`: the same variables, and no limits. */
export const NO_SANDBOX: Sandbox = {
  run({ name, command, log, timeoutSeconds }, { cwd, inherited, env, bin }, supervisor) {
    const variables = { ...inherited, ...env, PATH: pathFrom(bin, inherited) };
    return supervise(name, { argv: ['/bin/sh', '-c', command], cwd, env: variables, log, timeoutSeconds }, supervisor);
  },
};
