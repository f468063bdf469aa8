import * as z from 'zod';
import { Plan, Result, Review } from './answers.ts';
import { Config } from './config.ts';
import { ProjectFile } from './options.ts';
import { Outcome } from './outcome.ts';
import { Reply } from './reply.ts';
import { State } from './state.ts';
import { Task } from './task.ts';

export type JsonSchema = Record<string, unknown>;

const WRITTEN_BY_USERS = {
  task: z.union([Task, z.array(Task)]),
  reply: Reply,
  config: Config,
  project: ProjectFile,
  plan: Plan,
  result: Result,
  review: Review,
};
const WRITTEN_BY_INTRAY = {
  state: State.and(z.object({ checksum: z.string() })),
  report: Outcome,
  escalation: Outcome,
  request: Outcome,
};
const SCHEMAS: Record<string, z.ZodType> = { ...WRITTEN_BY_USERS, ...WRITTEN_BY_INTRAY };

export const SCHEMA_NAMES = Object.keys(SCHEMAS);

export function jsonSchemaNamed(name: string): JsonSchema {
  const schema = SCHEMAS[name] ?? z.never();
  const title = `intray ${name}`;
  // The parts of an intersection must each allow the others' fields, which only their input forms do.
  if (name === 'state') {
    return { title, type: 'object', ...z.toJSONSchema(schema, { io: 'input' }), unevaluatedProperties: false };
  }
  return { title, ...z.toJSONSchema(schema, { io: name in WRITTEN_BY_USERS ? 'input' : 'output' }) };
}

/**
 * The form that OpenAI's strict mode takes: every property required, no others, and no defaults. It has no descriptions,
 * because each role's prompt explains the fields, and not every server shows a model the schema.
 */
export function strictSchema(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...strict } = z.toJSONSchema(schema, {
    override({ jsonSchema }) {
      delete jsonSchema.default;
      delete jsonSchema.description;
      delete jsonSchema.minLength;
    },
  });
  return strict;
}
