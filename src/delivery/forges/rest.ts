import * as z from 'zod';
import type { Address } from './address.ts';
import { type Api, Refusal } from './api.ts';
import { type Draft, type FailedCheck, type Feedback, type Forge, ForgeError } from './forge.ts';
import type { Issue, PullRequest } from './forge.ts';

export const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

/** A deleted account has no name. */
const user = z
  .object({ login: z.string() })
  .nullish()
  .transform((value) => value?.login ?? '');

export const Comment = z.object({ id: z.number(), user, body: text, created_at: z.string() });
export const Review = z.object({ id: z.number(), user, body: text, state: z.string(), submitted_at: text });

const Entry = z.object({ id: z.number(), number: z.int(), html_url: z.url(), title: z.string(), body: text, user });
const IssueEntry = Entry.extend({
  labels: z.array(z.union([z.string(), z.object({ name: text }).transform(({ name }) => name)])),
  pull_request: z.object({}).nullish(),
});
const Side = z.object({ ref: z.string(), label: text, sha: z.string(), repo: z.object({ id: z.number() }).nullish() });
const Pull = Entry.extend({ state: z.enum(['open', 'closed']), merged_at: text, head: Side, base: Side });
export type Side = z.output<typeof Side>;

/** Something that anyone has said on a pull request. */
export interface Remark extends Feedback {
  at: string;
}

/** What GitHub and Gitea have in common, since Gitea's API follows GitHub's. */
export abstract class RestForge implements Forge {
  protected readonly api: Api;
  protected readonly address: Address;

  constructor(api: Api, address: Address) {
    this.api = api;
    this.address = address;
  }

  abstract listFailedChecks(commit: string): Promise<FailedCheck[]>;
  /** Reviews that were sent and do not approve, and the comments on lines of any that was sent. */
  protected abstract listReviews(number: number): Promise<Remark[]>;
  protected abstract branchOf(side: Side): string;
  /** The queries that narrow a list as far as the forge can. */
  protected abstract pullsQuery(head: string): Record<string, string>;
  protected abstract issuesQuery(label: string): Record<string, string>;

  async findPullRequests(head: string): Promise<PullRequest[]> {
    const pulls = await this.api.list(z.array(Pull), '/pulls', { state: 'all', ...this.pullsQuery(head) });
    // Anyone can give a fork's branch the same name.
    return pulls
      .filter((pull) => this.branchOf(pull.head) === head && pull.head.repo?.id === pull.base.repo?.id)
      .map((pull) => this.#toPullRequest(pull))
      .toSorted((a, b) => b.number - a.number);
  }

  async readPullRequest(number: number): Promise<PullRequest> {
    return this.#toPullRequest(await this.api.get(Pull, `/pulls/${number}`));
  }

  async openPullRequest({ head, base, title, body }: Draft): Promise<PullRequest> {
    return this.#toPullRequest(await this.api.send(Pull, 'POST', '/pulls', { head, base, title, body }));
  }

  async editPullRequest(number: number, { base, title, body }: Partial<Omit<Draft, 'head'>>): Promise<void> {
    await this.api.send(Pull, 'PATCH', `/pulls/${number}`, { base, title, body });
  }

  async listFeedback(number: number): Promise<Feedback[]> {
    const comments = await this.api.list(z.array(Comment), `/issues/${number}/comments`);
    const remarks = [
      ...comments.map((comment) => remarkOf('comment', comment, comment.created_at)),
      ...(await this.listReviews(number)),
    ].filter((remark) => remark.author && remark.text.trim());
    const writers = new Set<string>();
    for (const author of new Set(remarks.map((remark) => remark.author))) {
      if (await this.canWrite(author)) writers.add(author);
    }
    return remarks
      .filter(({ author }) => writers.has(author))
      .toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))
      .map(({ at: _at, ...feedback }) => feedback);
  }

  async readIssue(number: number): Promise<Issue> {
    const issue = await this.api.get(IssueEntry, `/issues/${number}`);
    if (issue.pull_request) throw new ForgeError(`#${number} is a pull request, not an issue`);
    return toIssue(issue);
  }

  async listIssues(label: string): Promise<Issue[]> {
    const issues = await this.api.list(z.array(IssueEntry), '/issues', { state: 'open', ...this.issuesQuery(label) });
    // Gitea ignores a label that it does not know, and lists every issue.
    return issues
      .filter((issue) => !issue.pull_request && issue.labels.some((name) => name.toLowerCase() === label.toLowerCase()))
      .map(toIssue)
      .toSorted((a, b) => a.number - b.number);
  }

  /** A comment's `author_association` would not do: a member or a collaborator may have read access only. */
  protected async canWrite(login: string): Promise<boolean> {
    try {
      const path = `/collaborators/${encodeURIComponent(login)}/permission`;
      const { permission } = await this.api.get(z.object({ permission: z.string() }), path);
      return ['write', 'admin', 'owner'].includes(permission);
    } catch (error) {
      // An app or a deleted account is no user.
      if (error instanceof Refusal && error.status === 404) return false;
      throw error;
    }
  }

  #toPullRequest(pull: z.output<typeof Pull>): PullRequest {
    return {
      number: pull.number,
      url: pull.html_url,
      state: pull.merged_at ? 'merged' : pull.state,
      head: this.branchOf(pull.head),
      base: this.branchOf(pull.base),
      commit: pull.head.sha,
      title: pull.title,
      body: pull.body,
    };
  }
}

export function remarkOf(kind: string, said: { id: number; user: string; body: string }, at: string): Remark {
  return { id: `${kind}-${said.id}`, author: said.user, text: said.body, at };
}

export const Status = z.object({ id: z.number(), context: z.string(), description: text, target_url: text });

export function failedStatus({ context, description, target_url }: z.output<typeof Status>): FailedCheck {
  return { name: context, summary: description, ...(target_url && { url: target_url }) };
}

function toIssue({ id, number, html_url, title, body, user: author }: z.output<typeof Entry>): Issue {
  return { id, number, url: html_url, title, body, author };
}
