import * as z from 'zod';
import { State } from '../protocol/state.ts';
import { AcceptedTask, Attachment } from '../protocol/task.ts';
import { WorkEvent } from '../task/events.ts';

/** What the hub's git goes by: its variables for who commits, and its ignore rules that are in no commit. */
const Conventions = z.object({
  identity: z.record(z.string().regex(/^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/), z.string()),
  exclude: z.string(),
});
export type Conventions = z.output<typeof Conventions>;

/** A file of an attempt, or one that it kept in place of a commit. It cannot lead out. */
const IN_ATTEMPT = /^attempt-\d+\/([^/.][^/]*|(ignored|uncommitted)(\/(?!\.\.?(\/|$))[^/]+)+)$/;

/** A job's data: the task with every option resolved, and the state to go on from. */
export const Assignment = z.object({
  task: AcceptedTask,
  state: State,
  path: z.string(),
  conventions: Conventions,
  /** The task's attachments, in base64. */
  attachments: z.array(z.object({ name: Attachment.shape.name, data: z.string() })).default([]),
});
export type Assignment = z.output<typeof Assignment>;

/** Once a job is taken, its data is how the hub speaks to the worker. */
export interface Orders {
  /** The git objects that the worker asked for, in base64. */
  pack?: string;
  cancel?: boolean;
}

/** A line of a job's log, which is how the worker speaks to the hub. */
export const Update = z.object({
  worker: z.string(),
  /** The commits that the worker needs, and those that it has. */
  lacks: z.object({ want: z.array(z.hex()), have: z.array(z.hex()) }).optional(),
  events: z.array(WorkEvent).default([]),
  /** The objects of a new commit, in base64. */
  pack: z.string().optional(),
  files: z.array(z.object({ path: z.string().regex(IN_ATTEMPT), data: z.string(), append: z.boolean() })).default([]),
});
export type Update = z.output<typeof Update>;

/** A job's result when every backend that could take its next turn is paused at the worker. */
export const DECLINED = 'declined';
