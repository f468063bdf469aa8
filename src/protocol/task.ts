import * as z from 'zod';
import { Fault } from '../system/errors.ts';
import { Clash } from './clash.ts';
import { FILE_HEADER, Options, word } from './options.ts';

const MOST_ATTACHMENTS = 20;

/** A task as a lead writes it. */
export const Task = z.strictObject({
  ...FILE_HEADER,
  prompt: z
    .string()
    .refine((prompt) => prompt.trim() !== '', 'must not be empty')
    .describe('What to do'),
  repo: word.describe('A git repository, or a folder inside one'),
  task_id: word.max(1000).optional().describe("An idempotency key. Default: the file's name"),
  attachments: z
    .array(word)
    .max(MOST_ATTACHMENTS, `must name at most ${MOST_ATTACHMENTS} files`)
    .optional()
    .describe('Images and documents for every role to read, by full path or from `repo`. Copied at acceptance'),
  ...Options.shape,
  metadata: z.unknown().optional().describe('Anything; returned untouched'),
});
export type Task = z.output<typeof Task>;

/** Where a task's folder lies in its repository. */
export const Location = z.object({
  root: z.string(),
  /** From the root to the task's folder; empty at the root. */
  folder: z.string(),
  /** Null for a folder without git. */
  git_dir: z.string().nullable(),
  /** The branch checked out at acceptance, or the commit when there was none. */
  head: z.string().nullable(),
});
export type Location = z.output<typeof Location>;

/** A file in the `attachments` folder of a task. */
export const Attachment = z.object({
  name: z.string().regex(/^[^./][^/]*$/),
  /** Where the lead had it. */
  from: z.string(),
  /** The media type, if it is an image. */
  image: z.string().optional(),
  sha256: z.string(),
});
export type Attachment = z.output<typeof Attachment>;

/** `task.json`: the task as accepted. */
export const AcceptedTask = Task.extend({
  task_id: z.string(),
  accepted: z.object({
    at: z.string(),
    /** The name that repeated drops share: `nightly` for `nightly-2`. */
    series: z.string(),
    /** Names the drop and the place in it, so that taking it in twice makes one task. */
    drop: z.string(),
    location: Location,
    attachments: z.array(Attachment).optional(),
    /** Only on a task that the agent queued itself. */
    resolves: Clash.optional(),
  }),
});
export type AcceptedTask = z.output<typeof AcceptedTask>;

/** The fault of a task that cannot be run as it is written. The message begins with the field. */
export function invalidTask(message: string, cure?: string): Fault {
  return new Fault('invalid_task', message, cure);
}
