import * as z from 'zod';
import { type Dialect, Refusal } from './api.ts';
import { type FailedCheck, ForgeError } from './forge.ts';
import { Comment, failedStatus, type Remark, remarkOf, RestForge, Review, type Side, Status } from './rest.ts';

const Reviews = z.array(Review.extend({ dismissed: z.boolean(), comments_count: z.int() }));
const LineComments = z.array(Comment.extend({ path: z.string(), position: z.int(), original_position: z.int() }));
const Statuses = z
  .object({ statuses: z.array(Status.extend({ status: z.string() })).nullish() })
  .transform((page) => page.statuses ?? []);

/** Gitea, and its fork Forgejo. */
export class Gitea extends RestForge {
  static readonly dialect: Dialect = { headers: { accept: 'application/json' }, page: ['limit', 50] };

  async listFailedChecks(commit: string): Promise<FailedCheck[]> {
    const statuses = await this.api.list(Statuses, `/commits/${encodeURIComponent(commit)}/status`);
    return statuses.filter(({ status }) => ['failure', 'error'].includes(status)).map(failedStatus);
  }

  protected async listReviews(number: number): Promise<Remark[]> {
    const path = `/pulls/${number}/reviews`;
    const remarks: Remark[] = [];
    const reviews = (await this.api.list(Reviews, path)).filter(({ state }) => state !== 'PENDING');
    for (const review of reviews) {
      // Gitea dismisses a review by itself when its author gives another verdict, and what it said still stands.
      const isFollowed = reviews.some(
        ({ id, user, state }) =>
          id > review.id && user === review.user && ['APPROVED', 'REQUEST_CHANGES'].includes(state),
      );
      if (review.dismissed && !isFollowed) continue;
      if (['COMMENT', 'REQUEST_CHANGES'].includes(review.state)) {
        remarks.push(remarkOf('review', review, review.submitted_at));
      }
      if (review.comments_count === 0) continue;
      for (const comment of await this.api.get(LineComments, `${path}/${review.id}/comments`)) {
        const line = comment.position || comment.original_position || undefined;
        remarks.push({ ...remarkOf('line', comment, comment.created_at), path: comment.path, line });
      }
    }
    return remarks;
  }

  /** Gitea tells another user's permission only to an administrator of the repository. */
  protected override async canWrite(login: string): Promise<boolean> {
    try {
      return await super.canWrite(login);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 403)) throw error;
    }
    // In a person's repository those who can be assigned are those who can write. An organization's readers can be too.
    if (!(await this.#isPersonal())) {
      throw new ForgeError(
        `Gitea does not say whether ${login} has write access. Make the token's user an administrator of the repository`,
      );
    }
    const assignees = await this.api.get(z.array(z.object({ login: z.string() })), '/assignees');
    return assignees.some((user) => user.login === login);
  }

  async #isPersonal(): Promise<boolean> {
    try {
      await this.api.get(z.unknown(), '/teams');
      return false;
    } catch (error) {
      if (error instanceof Refusal) return error.status === 405;
      throw error;
    }
  }

  /** Once the branch is deleted, `ref` becomes refs/pull/N/head. */
  protected branchOf({ label }: Side): string {
    return label;
  }

  protected pullsQuery(): Record<string, string> {
    return { sort: 'oldest' };
  }

  protected issuesQuery(label: string): Record<string, string> {
    return { labels: label, type: 'issues' };
  }
}
