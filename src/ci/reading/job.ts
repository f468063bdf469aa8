export type Variables = Record<string, string>;

/** The files of a commit, by their paths from the repository's root. One that is not there reads as empty. */
export interface Files {
  paths: readonly string[];
  read(path: string): Promise<string>;
}

/** One run of a CI job. What cannot be known outside CI stays in its texts as it was written. */
export interface Job {
  file: string;
  name: string;
  /** Which of its matrix's combinations this is, from 0. */
  variant: number;
  env: Variables;
  containers: Container[];
  steps: Step[];
}

export interface Step {
  name?: string;
  /** Shell commands, or nothing for an action. */
  script: string;
  /** The script before its expressions were filled in. */
  written: string;
  /** The action or workflow that it calls, if that is not in the repository. */
  action?: string;
  /** From the repository's root. */
  folder: string;
  env: Variables;
  /** It runs in the same shell as the step before it, and so keeps that one's folder and variables. */
  sharesShell?: boolean;
  /** Why a pull request on Linux is not known to depend on it. */
  excluded: string | undefined;
  /** What keeps it from ever failing the run, if anything does. */
  disabledBy: string | undefined;
  /** When it runs, as text to compare. Empty if it always does. */
  condition: string;
}

/** A service that CI starts for a job. */
export interface Container {
  image: string;
  hosts: string[];
  env: Variables;
  /** The port on the runner, where one is mapped. */
  port?: string;
}

export const NOT_FOR_PULL_REQUESTS = 'it does not run for a pull request';
export const NOT_ON_LINUX = 'it does not run on Linux';
export const MAY_FAIL = 'CI lets it fail';
export const UNKNOWN_CONDITION = 'only CI can tell whether it runs';
export const DEPLOYS = 'its job deploys';
export const OTHER_SYSTEM = /windows|macos|darwin|\b(win|mac|osx)\b/i;
