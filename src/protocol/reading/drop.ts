import { Fault } from '../../system/errors.ts';
import { Reply } from '../reply.ts';
import { Task } from '../task.ts';
import { fold, isObject, readAs, refuseNewerFormat } from './lenient.ts';

/** What one file in the inbox holds. */
export type Drop = { tasks: Task[] } | { reply: Reply };

export function readDrop(value: unknown): Drop {
  for (const item of [value].flat()) refuseNewerFormat(item, 'The file');
  if (isReply(value)) return { reply: readAs(Reply, value) };
  if (isObject(value)) return { tasks: [readAs(Task, value)] };
  if (!Array.isArray(value)) throw new Fault('invalid', 'Expected a task, a list of tasks or a reply');
  if (value.length === 0) throw new Fault('invalid', 'The list holds no task');
  return { tasks: value.map((item, index) => readAs(Task, item, [index])) };
}

export function isReply(value: unknown): boolean {
  return isObject(value) && Object.keys(value).some((key) => ['replyto', 'action'].includes(fold(key)));
}
