import { foldKey, isObject } from '../../protocol/reading/lenient.ts';
import { expandPath } from '../../system/files.ts';

/**
 * Makes the attachments of a task, or of each in a list, count from the current folder, and adds `more` to them.
 * Whatever is malformed stays so, for `submitTasks` to name.
 */
export function attachFromHere<Value>(value: Value, more: readonly string[] = []): Value {
  if (Array.isArray(value)) return value.map((task: unknown) => attachFromHere(task, more)) as Value;
  if (!isObject(value)) return value;
  const key = Object.keys(value).find((name) => foldKey(name) === 'attachments') ?? 'attachments';
  const given: unknown[] = [value[key] || [], more].flat();
  const paths = given.map((path) => (typeof path === 'string' && path.trim() ? expandPath(path.trim(), '.') : path));
  return paths.length > 0 ? { ...value, [key]: paths } : value;
}
