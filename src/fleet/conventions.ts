import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { listDrivers, tryGit } from '../git/git.ts';
import { readTexts, type Repo, STAND_IN } from '../git/repo.ts';
import { invalidTask } from '../protocol/task.ts';
import { tolerating } from '../system/errors.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import type { Conventions } from './messages.ts';

/** What the hub's git would go by in making a commit, and no commit carries. */
export async function readConventions(repo: Repo): Promise<Conventions> {
  const identity: Record<string, string> = { ...STAND_IN };
  for (const role of ['GIT_AUTHOR', 'GIT_COMMITTER']) {
    const { stdout } = await tryGit(repo.store, ['var', `${role}_IDENT`]);
    const [, name, email = ''] = /^(.+) <(.*)>/.exec(stdout.toString()) ?? [];
    if (name) Object.assign(identity, { [`${role}_NAME`]: name, [`${role}_EMAIL`]: email });
  }
  return { identity, exclude: await readRules(repo, 'core.excludesFile', 'ignore', 'exclude') };
}

/** A worker lacks the hub's filters, and would commit what they are there to encrypt or strip. */
export async function refuseFilters(repo: Repo, commit: string): Promise<void> {
  const keys = [...(await listDrivers(repo.store)).keys()];
  const configured = keys.flatMap((key) => /^filter\.(.+)\.\w+$/.exec(key)?.[1] ?? []);
  if (configured.length === 0) return;
  const { files } = await surveyProject(repo, commit);
  const ids = [...files].filter(([path]) => /(^|\/)\.gitattributes$/.test(path)).map(([, id]) => id);
  // The rules are read, and not matched against files, since a task may add the first file that one applies to.
  const rules = [
    ...ids.map(await readTexts(repo, ids)),
    await readRules(repo, 'core.attributesFile', 'attributes', 'attributes'),
  ];
  const words = new Set(rules.flatMap((text) => text.replace(/^\s*#.*/gm, '').split(/\s+/)));
  const name = configured.find((filter) => words.has(`filter=${filter}`));
  if (name) {
    throw invalidTask(
      `The git filter "${name}" is set up on this machine, and a fleet's worker does not have it`,
      'Run this task without --fleet.',
    );
  }
}

/** The user's global rules and then the repository's own, which win. */
async function readRules(repo: Repo, key: string, globalName: string, ownName: string): Promise<string> {
  const { exitCode, stdout } = await tryGit(repo.store, ['config', '--type=path', key]);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', globalName);
  const global = exitCode === 0 ? resolve(repo.root, stdout.toString().trim()) : usual;
  return [global, join(repo.gitDir, 'info', ownName)]
    .map((file) => tolerating(['ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES'], () => readFileSync(file, 'utf8')) ?? '')
    .join('\n');
}
