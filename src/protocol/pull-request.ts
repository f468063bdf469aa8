// The package's types include this file, so it imports nothing.

/** Where a task's pull request stands. */
export interface PullRequestStatus {
  /** `pending` until the forge has it. */
  state: 'pending' | 'open' | 'merged' | 'closed';
  url: string | null;
  /** What holds it up. Without a cure, it needs only time. */
  problem: { message: string; cure?: string } | null;
}

export function hasEnded({ state }: PullRequestStatus): boolean {
  return state === 'merged' || state === 'closed';
}
