/** One repository on a forge. Nothing here merges. Every method throws a `ForgeError` when it has no answer. */
export interface Forge {
  /** The pull requests from a branch of this repository, open or not, newest first. */
  findPullRequests(head: string): Promise<PullRequest[]>;
  readPullRequest(number: number): Promise<PullRequest>;
  openPullRequest(draft: Draft): Promise<PullRequest>;
  editPullRequest(number: number, changes: Partial<Omit<Draft, 'head'>>): Promise<void>;
  /** What people with write access have said, oldest first: comments, comments on lines, and reviews that do not approve. */
  listFeedback(number: number): Promise<Feedback[]>;
  /** The checks of a commit that have ended in failure. */
  listFailedChecks(commit: string): Promise<FailedCheck[]>;
  readIssue(number: number): Promise<Issue>;
  /** The open issues with a label, oldest first, and no pull request. */
  listIssues(label: string): Promise<Issue[]>;
}

export interface Draft {
  head: string;
  base: string;
  title: string;
  body: string;
}

export interface PullRequest extends Draft {
  number: number;
  url: string;
  state: 'open' | 'merged' | 'closed';
  /** The commit at `head`. */
  commit: string;
}

export interface Feedback {
  /** Stays the same, and is unique among all kinds of feedback. */
  id: string;
  author: string;
  text: string;
  path?: string;
  line?: number;
}

export interface FailedCheck {
  name: string;
  summary: string;
  url?: string;
}

export interface Issue {
  /** Unique on the forge, and the same after the repository is renamed. */
  id: number;
  number: number;
  url: string;
  title: string;
  body: string;
  author: string;
}

export class ForgeError extends Error {
  /** When to ask again after a rate limit or an outage. Without it, the forge refused, and asking again will not help. */
  readonly retryAt: number | undefined;

  constructor(message: string, retryAt?: number) {
    super(message);
    this.retryAt = retryAt;
  }
}
