// What `land` reports. The package's types include this file, so it imports nothing.

export interface LandReport {
  preview: boolean;
  /** Whether every task landed, or in a preview could. */
  complete: boolean;
  landings: Landing[];
}

/** What happened on one branch. Tasks that belong to none have a landing without one. */
export interface Landing {
  repo: string | null;
  branch: string | null;
  from: string | null;
  /** The commit that the gates passed on; the branch is there if `moved`. */
  to: string | null;
  moved: boolean;
  tasks: LandResult[];
}

/** What became of one task. */
export interface LandResult {
  task_id: string;
  result: 'landed' | 'green' | 'already' | 'conflict' | 'breaks' | 'needs' | 'held' | 'changed' | 'unfit';
  detail: string;
  /** The tasks that it conflicts with, breaks or needs. */
  with: string[];
  /** The task's commit, if it landed or is green. */
  commit?: string;
  /** The files that conflict. */
  files?: string[];
  /** The path of the failed gate's log. */
  log?: string;
  /** The command that does the task again on the branch as it is now. */
  redo?: string;
  /** The option that would let it land. */
  asks?: 'onto' | 'repo';
}

/** The record of one `land`, whoever started it. */
export interface LandingRun {
  id: string;
  preview: boolean;
  /** `stopped`: someone asked for that. `failed`: it met an error. `interrupted`: its process died. */
  state: 'running' | 'finished' | 'stopped' | 'failed' | 'interrupted';
  started_at: string;
  finished_at: string | null;
  /** How many tasks it was given, and the branches that they are for. */
  tasks: number;
  targets: { repo: string; branch: string }[];
  /** How many tasks have had each result so far. */
  results: Partial<Record<LandResult['result'], number>>;
  /** What it is doing, or why it did not finish. */
  message: string;
  /** The command that takes it up again. */
  again: string;
}

/** Where a passed task stood when it was last tried together with the rest. */
export interface StackPlace {
  /**
   * `stacked`: green together with the others. `resolving`: a model is putting a clash right. `clash`: nobody is,
   * or that did not succeed. `needs`: it is built on a task that is not stacked. `held`: the stack could not be judged.
   */
  state: 'stacked' | 'resolving' | 'clash' | 'needs' | 'held';
  detail: string;
  /** The tasks that it clashes with, was fitted to, or needs. */
  with: string[];
  /** The id of the task that resolves its clash. */
  resolution?: string;
  /** The files that conflict. */
  files?: string[];
  /** The path of the failed gate's log. */
  log?: string;
}
