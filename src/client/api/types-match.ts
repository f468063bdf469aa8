// Nothing imports this file. It fails the type check when a schema changes and types.ts does not follow.
import type * as z from 'zod';
import type { Plan, Review } from '../../protocol/answers.ts';
import type { Outcome } from '../../protocol/outcome.ts';
import type { Reply } from '../../protocol/reply.ts';
import type { Task } from '../../protocol/task.ts';
import type * as Api from './types.ts';

type Fits<Value extends Target, Target> = Value;
type Header = '$schema' | 'schema_version';
type Undocumented = 'drop' | 'resume_at';

export type Checks = [
  Fits<Api.Task, z.input<typeof Task>>,
  Fits<keyof Task, keyof Api.Task | Header>,
  Fits<keyof Api.Task, keyof Task>,
  Fits<Api.Reply & { reply_to: string }, z.input<typeof Reply>>,
  Fits<Reply['action'], Api.Reply['action']>,
  Fits<keyof Plan, keyof Api.Plan>,
  Fits<keyof Review, keyof Api.Review>,
  Fits<Outcome, Api.OutcomeFields>,
  Fits<Omit<Api.Outcome, 'findings'>, Omit<Outcome, 'findings'>>,
  Fits<keyof Outcome, keyof Api.Escalation | keyof Api.Request | Undocumented>,
];
