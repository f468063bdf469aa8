import { readAs } from '../../protocol/reading/lenient.ts';
import { Task } from '../../protocol/task.ts';
import { Fault } from '../../system/errors.ts';

/** Task options that were typed as text. A value that starts with [ or { is JSON; a name given twice makes a list. */
export function readOptions(pairs: readonly (readonly [name: string, text: string])[]): Record<string, unknown> {
  const options = new Map<string, unknown>();
  for (const [name, text] of pairs) {
    const value = /^(\[["{\]]|\{\s*["}])/.test(text) ? parseValue(name, text) : text;
    options.set(name, options.has(name) ? [options.get(name), value].flat() : value);
  }
  const fields = Object.fromEntries(options);
  readAs(Task.partial(), fields);
  return fields;
}

function parseValue(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Fault('invalid', `${name}: the value is not valid JSON`);
  }
}
