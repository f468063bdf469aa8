import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf } from '../../system/errors.ts';
import { invalidTask } from '../task.ts';

/** Compiles a task's `output_schema` into a function that says what is wrong with a value, if anything. */
export function compileOutputSchema({
  $schema,
  ...schema
}: Record<string, unknown>): (value: unknown) => string | null {
  const isDraft = typeof $schema === 'string' && $schema.includes('/draft-0');
  const ajv = new (isDraft ? Ajv : Ajv2020)({ strict: false, allErrors: true, logger: false });
  try {
    const validate = ajv.compile({ ...schema, $async: false });
    return (value) => (validate(value) ? null : ajv.errorsText(validate.errors?.slice(0, 10), { dataVar: 'output' }));
  } catch (error) {
    throw invalidTask(`output_schema: ${messageOf(error)}`);
  }
}
