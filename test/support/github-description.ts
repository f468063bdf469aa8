// GitHub's own description of its REST API, from the package @octokit/openapi.
import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';

const path = process.env.GITHUB_OPENAPI;
if (!path) throw new Error('GITHUB_OPENAPI is not set. Run `source .ci/tools.sh`.');

/** OpenAPI 3.0's schemas become JSON Schema, each under its own name. */
const description = JSON.parse(readFileSync(path, 'utf8'), (key, value) => {
  if (key === '$ref' && typeof value === 'string') return value.replace('#/components/schemas/', '');
  if (key === 'example' || key === 'examples') return undefined;
  if (typeof value?.nullable !== 'boolean') return value;
  const { nullable, ...schema } = value;
  return nullable ? { anyOf: [{ type: 'null' }, schema] } : schema;
});
const { schemas } = description.components;
const ajv = new Ajv({ strict: false, validateSchema: false, validateFormats: false, inlineRefs: false });
for (const [name, schema] of Object.entries<object>(schemas)) ajv.addSchema(schema, name);

/** What is wrong with a request to a route such as "GET /pulls/{pull_number}". */
export function faultsOfRequest(route: string, query: URLSearchParams, body: any): string[] {
  const { parameters, requestBody } = operationOf(route);
  const faults = [...query].flatMap(([name, text]) => {
    const parameter = parameters.map(resolve).find((each) => each.in === 'query' && each.name === name);
    if (!parameter) return [`there is no parameter ${name}`];
    return faultsOf(parameter.schema, parameter.schema.type === 'integer' ? Number(text) : text);
  });
  if (!requestBody) return faults;
  const { schema } = requestBody.content['application/json'];
  const unknown = Object.keys(body).filter((key) => !(key in schema.properties));
  return [...faults, ...faultsOf(schema, body), ...unknown.map((key) => `there is no field ${key}`)];
}

/** Adds the required fields that `value` lacks, and says what is wrong with the result. */
export function completeResponse(route: string, status: number, value: unknown): { body: any; faults: string[] } {
  const response = operationOf(route).responses[status];
  if (!response) return { body: value, faults: [`it never answers ${status}`] };
  const { schema } = resolve(response).content['application/json'];
  const faults: string[] = [];
  const body = complete(schema, value, faults);
  return { body, faults: [...faults, ...faultsOf(schema, body)] };
}

function complete(given: any, value: any, faults: string[]): any {
  const schema = resolve(given);
  const choices = schema.anyOf ?? schema.oneOf;
  if (value === null || schema.type === 'null') return null;
  if (choices) return complete(value === undefined ? choices[0] : choices.at(-1), value, faults);
  if (schema.type === 'array') return (value ?? []).map((item) => complete(schema.items, item, faults));
  if (!schema.properties) {
    return value ?? schema.enum?.[0] ?? { string: '', integer: 0, number: 0, boolean: false, object: {} }[schema.type];
  }
  const keys = [...new Set<string>([...(schema.required ?? []), ...Object.keys(value ?? {})])];
  // The description allows any other field, so a misspelt one would pass it.
  faults.push(...keys.filter((key) => !schema.properties[key]).map((key) => `there is no field ${key}`));
  return Object.fromEntries(keys.map((key) => [key, complete(schema.properties[key] ?? {}, value?.[key], faults)]));
}

function faultsOf(schema: object, value: unknown): string[] {
  return ajv.validate(schema, value) ? [] : [ajv.errorsText()];
}

function operationOf(route: string): any {
  const [method, rest] = route.split(' ');
  return description.paths[`/repos/{owner}/{repo}${rest}`][method.toLowerCase()];
}

function resolve(item: any): any {
  if (!item.$ref) return item;
  const [, , kind, name] = item.$ref.split('/');
  return resolve(kind ? description.components[kind][name] : schemas[item.$ref]);
}
