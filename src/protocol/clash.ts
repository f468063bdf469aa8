import * as z from 'zod';

const TaskCommit = z.object({ task_id: z.string(), commit: z.string() });

/** A passed task that does not fit the stack. The agent queues a task of its own, a resolution, to put that right. */
export const Clash = TaskCommit.extend({
  /** The change that does not fit: what differs between these two commits. */
  from: z.string(),
  to: z.string(),
  /** The stack's commit, on which the resolution is made, and the branch and its tip under that. */
  onto: z.string(),
  branch: z.string(),
  tip: z.string(),
  /** The stacked tasks that it clashes with. Without any, it clashes with the branch. */
  with: z.array(TaskCommit),
  /** The files that git cannot merge. Without any, the two merge and fail a gate together. */
  conflicts: z.array(z.string()),
});
export type Clash = z.output<typeof Clash>;
