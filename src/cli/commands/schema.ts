import { jsonSchemaNamed, SCHEMA_NAMES } from '../../protocol/json-schema.ts';
import { Fault } from '../../system/errors.ts';
import { type Common, printJson } from '../output.ts';

export function schema(_options: Common, name: string): void {
  if (!SCHEMA_NAMES.includes(name)) {
    throw new Fault('usage', `There is no schema "${name}". Choose from: ${SCHEMA_NAMES.join(', ')}`);
  }
  printJson(jsonSchemaNamed(name));
}
