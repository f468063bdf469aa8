import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { findHome, type Home, readQueueStatus } from '../../client/home.ts';
import { attachFromHere } from '../../client/submitting/attach.ts';
import { describeBases } from '../../client/submitting/bases.ts';
import { type Acceptance, findUnknownDependencies, submitTasks } from '../../client/submitting/submit.ts';
import { nameForPrompt } from '../../protocol/names.ts';
import { foldKey, isObject } from '../../protocol/reading/lenient.ts';
import { readMarkdown } from '../../protocol/reading/markdown.ts';
import { withPathsFrom } from '../../store/intake/paths.ts';
import { Fault } from '../../system/errors.ts';
import { expandPath } from '../../system/files.ts';
import { oneLine, plural } from '../../system/text.ts';
import { folderOf, parseInput, parseSettings, readInput } from '../input.ts';
import { addIssues, issuesIn } from '../issues.ts';
import { type Common, NO_AGENT, present, warn } from '../output.ts';

type Fields = Record<string, unknown>;

interface Options extends Common {
  repo?: string;
  id?: string;
  attach?: string[];
  each?: boolean;
  label?: string;
  set?: string[];
  wait?: boolean;
  timeout?: number;
}

export async function add(options: Options, given?: string): Promise<void> {
  const home = findHome(options.home);
  const flags = {
    ...parseSettings(options.set),
    ...(options.id && { task_id: options.id }),
    ...(options.repo && { repo: expandPath(options.repo, '.') }),
  };
  const { accepted, isList } = await submit(home, options, given, flags);

  for (const { folder } of accepted) {
    const unknown = findUnknownDependencies(home, folder);
    if (unknown.length > 0) warn(oneLine(`${folder} waits for ${unknown.join(', ')}, and there is no such task yet.`));
  }
  const queued = accepted.filter(({ repeated }) => !repeated).map(({ folder }) => folder);
  for (const { from, notes } of await describeBases(home, queued)) {
    warn(oneLine([`Starts from ${from}.`, ...notes].join(' '), 1000));
  }
  if (options.wait && accepted.length > 0) {
    for (const { task_id } of accepted) warn(`Queued ${oneLine(task_id)}`);
    return (await import('./wait.ts')).wait(
      options,
      accepted.map(({ task_id }) => task_id),
    );
  }
  if (accepted.length === 0 && !options.json) return;
  present(options, isList ? accepted : accepted[0], () =>
    accepted.map(({ task_id }) => oneLine(task_id, 1000)).join('\n'),
  );
  if (!readQueueStatus(home).agent_running) warn(NO_AGENT);
}

async function submit(
  home: Home,
  { attach, each, label, id }: Options,
  given: string | undefined,
  flags: Fields,
): Promise<{ accepted: Acceptance[]; isList: boolean }> {
  if (each) {
    if (given === undefined || label !== undefined) throw new Fault('usage', '--each takes a Markdown file, or -');
    return { accepted: await addEach(home, given, flags, attach), isList: true };
  }
  const issues = issuesIn(given, label);
  if (issues) {
    return { accepted: await addIssues(home, issues, attachFromHere(flags, attach)), isList: label !== undefined };
  }
  const { name, value } = await readGiven(given ?? '', attach);
  const isList = Array.isArray(value);
  if (id && isList) throw new Fault('usage', '--id names one task, and this is a list');
  const fill = (task: unknown): unknown => (isObject(task) ? withFlags(task, flags) : task);
  return {
    accepted: await submitTasks(home, name, attachFromHere(isList ? value.map(fill) : fill(value), attach)),
    isList,
  };
}

async function addEach(home: Home, path: string, flags: Fields, attach?: string[]): Promise<Acceptance[]> {
  const { fields, body } = await readMarkdown(await readInput(path));
  const shared = attachFromHere(
    withFlags(withPathsFrom(folderOf(path), fields, ['repo', 'attachments']), flags),
    attach,
  );
  const items = await (
    await import('../../client/submitting/checklist.ts')
  ).submitChecklist(home, body, shared, folderOf(path));
  for (const { task_id } of items.filter(({ edited }) => edited)) {
    warn(`${task_id} has changed since it was queued, and its task has not. A new title makes a new task.`);
  }
  const added = items.filter(({ repeated }) => !repeated);
  warn(`${plural(added.length, 'new item')}, and ${items.length - added.length} queued before.`);
  return added.map(({ task_id, folder, repeated }) => ({ task_id, folder, repeated }));
}

async function readGiven(given: string, attach?: string[]): Promise<{ name: string; value: unknown }> {
  // "Fix the typo in README.md" is a prompt; a name with spaces is a file only if it is there, or starts as a path.
  const isFile =
    /\.(jsonc?|md|markdown|txt)$/i.test(given) && (!/\s/.test(given) || /^\.{1,2}\//.test(given) || existsSync(given));
  if (given !== '-' && !isFile) return { name: nameForPrompt(given), value: { prompt: given } };
  const value = await parseInput(given, await readInput(given), attach);
  const prompt = isObject(value) ? (value.prompt ?? value.objective) : undefined;
  return {
    name: isFile
      ? basename(given).replace(/\.(jsonc|txt)$/i, '')
      : nameForPrompt(typeof prompt === 'string' ? prompt : ''),
    value,
  };
}

/** A flag replaces the file's field however that is spelt. A task that names no repository means this folder. */
function withFlags(task: Fields, flags: Fields): Fields {
  const replaced = Object.keys(flags).map(foldKey);
  const fields = {
    ...Object.fromEntries(Object.entries(task).filter(([key]) => !replaced.includes(foldKey(key)))),
    ...flags,
  };
  const isPlaced = Object.entries(fields).some(
    ([key, value]) => value !== null && ['repo', 'replyto'].includes(foldKey(key)),
  );
  return isPlaced ? fields : { ...fields, repo: process.cwd() };
}
