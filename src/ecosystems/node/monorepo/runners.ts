import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isObject } from '../../../protocol/reading/lenient.ts';
import { findJson } from '../../../protocol/reading/model-text.ts';
import { stringsIn } from '../../monorepo.ts';
import { entriesOf } from '../../settings-files.ts';
import { manifestAt } from '../manifest.ts';
import { choose, type Context, sortArguments } from './call.ts';

// Each gives the runner's new arguments: none if it has nothing to do, and undefined if it must run as it is.

/** More paths than this would make a command too long to read. */
const MOST_FILES = 100;

export function narrowTurbo(words: string[], context: Context): string[] | undefined {
  // What follows "--" is passed on to the tasks.
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  const sorted = sortArguments(words.slice(0, end), {
    flags: /^--(continue|parallel|force|no-cache|no-daemon|color|no-color|summarize|no-update-notifier)$/,
    valued: /^--(concurrency|cache-dir|cache|log-order|log-prefix|output-logs|env-mode|ui)$/,
    filter: /^(-F|--filter)$/,
  });
  const tasks = sorted?.positional.slice(sorted.positional[0] === 'run' ? 1 : 0) ?? [];
  if (!sorted || !staysInGraph(tasks, context)) return undefined;
  const packages = choose(context, tasks, sorted.filters);
  if (!packages) return undefined;
  return packages.length > 0
    ? ['run', ...tasks, ...sorted.kept, ...packages.map(({ name }) => `--filter=${name}`), ...words.slice(end)]
    : [];
}

/** Nx knows of dependencies that no manifest declares, so it is told the files, and adds what it finds. */
export function narrowNx(words: string[], context: Context): string[] | undefined {
  const { sources, root, selection } = context;
  const [verb, ...rest] = words.filter((word) => word !== '--all');
  const sorted = sortArguments(rest, {
    flags: /^(-t|--(targets?|parallel|skip-nx-cache|skipNxCache|nx-bail|nxBail|verbose))$/,
    valued: /^(-c|--(configuration|exclude|output-style|outputStyle))$/,
  });
  if (verb !== 'run-many' || !sorted) return undefined;
  const targets = [
    ...sorted.positional,
    ...sorted.kept.flatMap((word) => /^(?:-t|--targets?)=(.*)/.exec(word)?.[1] ?? []),
  ]
    .flatMap((word) => word.split(','))
    .filter((word) => !/^\d+$/.test(word));
  const manifests = choose(context, targets)?.map(({ folder }) => `${folder}/package.json`) ?? [];
  // The root may be a project too, whose targets check the whole repository. Naming any file of its own brings it in.
  const isProject = 'nx' in manifestAt(sources, root) || sources.has(posix.join(root, 'project.json'));
  const ofRoot = isProject ? [posix.join(root, 'README.md')] : [];
  const files = [...new Set([...selection.files, ...manifests, ...ofRoot])].map((path) => posix.relative(root, path));
  if (files.length > MOST_FILES || files.some((path) => /[, ]/.test(path))) return undefined;
  return ['affected', ...rest, `--files=${files.join(',')}`];
}

/** False if turbo.json has one of the tasks for the root, or ties tasks to the change in a way that packages do not. */
function staysInGraph(wanted: string[], { sources, root, members, selection }: Context): boolean {
  const configs = [root, ...members.map(({ folder }) => folder)]
    .flatMap((folder) => ['turbo.json', 'turbo.jsonc'].map((name) => findJson(sources.text(posix.join(folder, name)))))
    .filter(isObject);
  const tasks = configs.flatMap((config) => entriesOf(config.tasks ?? config.pipeline));
  const listed = (field: string): string[] =>
    tasks.flatMap(([, task]) => (isObject(task) ? stringsIn(task[field]) : []));
  const isTask = (name: string): boolean =>
    tasks.some(([key]) => key.split('#').at(-1) === name) && !tasks.some(([key]) => key === `//#${name}`);
  const shared = [
    ...configs.flatMap((config) => stringsIn(config.globalDependencies)),
    ...listed('inputs').flatMap((glob) => /^\$TURBO_ROOT\$\/(.+)/.exec(glob)?.[1] ?? []),
  ].filter((glob) => /^[^!]/.test(glob));
  const isShared = picomatch(shared, { dot: true });
  const isNamed = (name: string): boolean => listed('dependsOn').some((task) => task.startsWith(`${name}#`));
  return (
    wanted.length > 0 &&
    wanted.every(isTask) &&
    !selection.files.some((path) => isShared(posix.relative(root, path))) &&
    !members.some(({ name, folder }) => selection.checked.has(folder) && isNamed(name))
  );
}
