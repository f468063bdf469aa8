import picomatch from 'picomatch';
import { evaluate } from './expressions.ts';
import { MAY_FAIL, NOT_FOR_PULL_REQUESTS, UNKNOWN_CONDITION, type Variables } from './job.ts';
import { listOf, type Table, tableOf, textOf, textsOf } from './yaml.ts';

const COMMON = { CI: 'true', CI_DEFAULT_BRANCH: 'main', CI_COMMIT_REF_NAME: 'change', CI_COMMIT_MESSAGE: 'Change' };
/** A merge request's commit may start either pipeline. `refs` are the names that `only` and `except` have for it. */
const PIPELINES: { refs: string[]; variables: Variables }[] = [
  {
    refs: ['merge_requests'],
    variables: {
      ...COMMON,
      CI_PIPELINE_SOURCE: 'merge_request_event',
      CI_MERGE_REQUEST_ID: '1',
      CI_MERGE_REQUEST_IID: '1',
      CI_MERGE_REQUEST_EVENT_TYPE: 'detached',
      CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: 'change',
      CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
    },
  },
  { refs: ['branches', 'pushes'], variables: { ...COMMON, CI_PIPELINE_SOURCE: 'push', CI_COMMIT_BRANCH: 'change' } },
];
const ONLY_CI_KNOWS = /^CI_(PROJECT|SERVER)_/;

/** Why a merge request does not depend on a job, or undefined if it does. */
export function excludedBy(workflow: Table, job: Table, env: Variables, paths: readonly string[]): string | undefined {
  const reasons = PIPELINES.map(({ refs, variables }) => {
    const holds = (condition: string): boolean | undefined => {
      const value = evaluate(condition, (word) => {
        const name = word.replace(/[${}]/g, '');
        return variables[name] ?? env[name] ?? (ONLY_CI_KNOWS.test(name) ? undefined : null);
      });
      return value === undefined ? undefined : Boolean(value);
    };
    const byRules = ({ rules = [{}], when: usual = 'on_success' }: Table): string | undefined => {
      for (const { if: condition, exists, when = usual, allow_failure } of listOf(rules).map(tableOf)) {
        const globs = textsOf(tableOf(exists).paths ?? exists).filter(Boolean);
        if (globs.length > 0 && !paths.some((path) => picomatch.isMatch(path, globs, { dot: true }))) continue;
        const applies = condition === undefined || holds(textOf(condition));
        if (applies === undefined) return UNKNOWN_CONDITION;
        if (!applies) continue;
        if (when !== 'on_success' && when !== 'always') break;
        return allow_failure === true ? MAY_FAIL : undefined;
      }
      return NOT_FOR_PULL_REQUESTS;
    };
    const tests = (limit: unknown): boolean[] => {
      const { refs: named = limit, variables: conditions } = tableOf(limit);
      return [
        ...(textsOf(named).length > 0 ? [textsOf(named).some((name) => refs.includes(name))] : []),
        ...(conditions ? [textsOf(conditions).some((condition) => holds(condition))] : []),
      ];
    };
    // Without rules of any kind, a job is in a branch's pipeline only.
    const only = job.only ?? (job.rules || workflow.rules ? undefined : ['branches']);
    const isLeftOut = tests(only).includes(false) || tests(job.except).includes(true);
    return byRules(workflow) ?? (isLeftOut ? NOT_FOR_PULL_REQUESTS : byRules(job));
  });
  if (reasons.includes(undefined)) return undefined;
  return reasons.find((reason) => reason !== NOT_FOR_PULL_REQUESTS) ?? NOT_FOR_PULL_REQUESTS;
}
