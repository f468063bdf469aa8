import { parse } from 'yaml';
import { isObject } from '../../protocol/reading/lenient.ts';
import { textsOf } from '../node/manifest.ts';

const HOOK_REPOSITORIES = new Map([
  ['ruff', /\/ruff-pre-commit(\.git)?$/],
  ['mypy', /\/mirrors-mypy(\.git)?$/],
]);

/**
 * A gate's program as a requirement, in the version that the lockfile or else pre-commit names. A newer linter has new
 * rules, which a project that is green in its own CI would fail.
 */
export function withVersion(tool: string, lock: string, preCommit: string): string {
  const locked = new RegExp(`^name = "${tool}"\\s+version = "([\\w.]+)"`, 'm').exec(lock)?.[1];
  const version = locked ?? hookVersion(tool, preCommit);
  return version ? `${tool}==${version}` : tool;
}

function hookVersion(tool: string, preCommit: string): string | undefined {
  const config = readYaml(preCommit);
  const repositories = isObject(config) && Array.isArray(config.repos) ? config.repos.map(textsOf) : [];
  const rev = repositories.find(({ repo = '' }) => HOOK_REPOSITORIES.get(tool)?.test(repo))?.rev ?? '';
  // `pre-commit autoupdate --freeze` writes a commit, with its tag in a comment.
  const tag = /^[\da-f]{40}$/.test(rev) ? new RegExp(`${rev}\\W+frozen: (\\S+)`).exec(preCommit)?.[1] : rev;
  return /^v?(\d+(?:\.\d+)+)$/.exec(tag ?? '')?.[1];
}

function readYaml(text: string): unknown {
  try {
    return parse(text, { schema: 'failsafe', logLevel: 'error' });
  } catch {
    return undefined;
  }
}
