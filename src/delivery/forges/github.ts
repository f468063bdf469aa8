import * as z from 'zod';
import { paragraphs } from '../../system/text.ts';
import type { Dialect } from './api.ts';
import type { FailedCheck } from './forge.ts';
import { Comment, failedStatus, type Remark, remarkOf, RestForge, Review, type Side, Status, text } from './rest.ts';

const LineComment = Comment.extend({
  pull_request_review_id: z.number().nullish(),
  path: z.string(),
  line: z.int().nullish(),
  original_line: z.int().nullish(),
});
const CheckRun = z.object({
  id: z.number(),
  name: z.string(),
  conclusion: text,
  html_url: text,
  output: z.object({ title: text, summary: text, text }),
});
const CheckRuns = z.object({ check_runs: z.array(CheckRun) }).transform((page) => page.check_runs);
const Statuses = z
  .object({ statuses: z.array(Status.extend({ state: z.string() })) })
  .transform((page) => page.statuses);

export class GitHub extends RestForge {
  static readonly dialect: Dialect = {
    headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
    page: ['per_page', 100],
  };

  async listFailedChecks(commit: string): Promise<FailedCheck[]> {
    const path = `/commits/${encodeURIComponent(commit)}`;
    const runs = await this.api.list(CheckRuns, `${path}/check-runs`, { filter: 'latest' });
    const statuses = await this.api.list(Statuses, `${path}/status`);
    return [
      // A run that was canceled, or that waits for someone's approval, says nothing about the code.
      ...runs
        .filter(({ conclusion }) => ['failure', 'timed_out'].includes(conclusion))
        .map(({ name, conclusion, html_url, output }) => ({
          name,
          summary: paragraphs(output.title, output.summary, output.text) || conclusion,
          ...(html_url && { url: html_url }),
        })),
      ...statuses.filter(({ state }) => ['failure', 'error'].includes(state)).map(failedStatus),
    ];
  }

  protected async listReviews(number: number): Promise<Remark[]> {
    const reviews = await this.api.list(z.array(Review), `/pulls/${number}/reviews`);
    const comments = await this.api.list(z.array(LineComment), `/pulls/${number}/comments`);
    const withheld = reviews.filter(({ state }) => ['PENDING', 'DISMISSED'].includes(state));
    return [
      ...reviews
        .filter(({ state }) => ['COMMENTED', 'CHANGES_REQUESTED'].includes(state))
        .map((review) => remarkOf('review', review, review.submitted_at)),
      ...comments
        .filter((comment) => !withheld.some(({ id }) => id === comment.pull_request_review_id))
        .map((comment) => ({
          ...remarkOf('line', comment, comment.created_at),
          path: comment.path,
          line: comment.line ?? comment.original_line ?? undefined,
        })),
    ];
  }

  protected branchOf({ ref }: Side): string {
    return ref;
  }

  protected pullsQuery(head: string): Record<string, string> {
    return { head: `${this.address.owner}:${head}` };
  }

  protected issuesQuery(label: string): Record<string, string> {
    return { labels: label };
  }
}
