import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../protocol/reading/lenient.ts';
import type { Lookup } from './expressions.ts';
import { combinations, listOf, type Table, tableOf, textOf } from './yaml.ts';

/** What is true of an ordinary pull request, from a branch of the same repository, on a Linux runner. */
const PULL_REQUEST: Table = {
  'runner.os': 'Linux',
  'github.ref': 'refs/pull/1/merge',
  'github.ref_name': '1/merge',
  'github.ref_type': 'branch',
  'github.head_ref': 'change',
  'github.actor': 'someone',
  'github.event.action': 'synchronize',
  'github.event.head_commit.message': '',
  'github.event.pull_request.title': '',
  'github.event.pull_request.draft': false,
  'github.event.pull_request.merged': false,
  'github.event.pull_request.user.login': 'someone',
  'github.event.pull_request.head.repo.fork': false,
  'github.event.pull_request.labels.*.name': [],
};
/** A job that says which paths changed. Any of them may, so each of its answers is yes. */
const PATH_FILTER = /^(needs|steps)\.[\w-]*(change|filter|paths)[\w-]*\.outputs\.[\w-]+$/;

/** `contexts` holds those of `matrix`, `env`, `inputs` and `job` that are known. */
export function lookupIn(event: string, contexts: Table): Lookup {
  return (name) => {
    if (name === 'github.event_name') return event;
    if (Object.hasOwn(PULL_REQUEST, name)) return PULL_REQUEST[name];
    if (PATH_FILTER.test(name)) return 'true';
    const [context = '', ...keys] = name.replace(/^github\.event\.inputs/, 'inputs').split('.');
    let value = contexts[context];
    if (value === undefined) return undefined;
    // An earlier step may set any variable, so one that is not declared is unknown.
    for (const key of keys) value = tableOf(value)[key] ?? (context === 'env' ? undefined : null);
    return textOf(value).includes('${{') ? undefined : value;
  };
}

/** The combinations of a job's matrix. One that CI computes is a single unknown. */
export function expandMatrix(matrix: unknown): (Table | undefined)[] {
  if (typeof matrix === 'string') return [undefined];
  const { include, exclude, ...axes } = tableOf(matrix);
  if (typeof include === 'string') return [undefined];
  const isPart = (part: unknown, whole: unknown): boolean =>
    isObject(part)
      ? Object.entries(part).every(([key, value]) => isPart(value, tableOf(whole)[key]))
      : isDeepStrictEqual(part, whole);
  const rows = (Object.keys(axes).length > 0 ? combinations(axes) : []).filter(
    (row) => !listOf(exclude).some((part) => isPart(part, row)),
  );
  const added: Table[] = [];
  for (const extra of listOf(include).map(tableOf)) {
    const fitting = rows.filter((row) =>
      Object.keys(axes).every((key) => !(key in extra) || isPart(extra[key], row[key])),
    );
    for (const row of fitting) Object.assign(row, extra);
    if (fitting.length === 0) added.push(extra);
  }
  return rows.length + added.length > 0 ? [...rows, ...added] : [{}];
}
