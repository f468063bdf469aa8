import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { attachFromHere } from '../../client/attach.ts';
import { describeBases } from '../../client/bases.ts';
import { readQueueStatus, findHome } from '../../client/home.ts';
import { findUnknownDependencies, submitTasks } from '../../client/submit.ts';
import { nameForPrompt } from '../../protocol/names.ts';
import { readJsonc } from '../../protocol/reading/jsonc.ts';
import { foldKey, isObject } from '../../protocol/reading/lenient.ts';
import { Fault } from '../../system/errors.ts';
import { expandPath } from '../../system/files.ts';
import { oneLine } from '../../system/text.ts';
import { parseSettings, readInput } from '../input.ts';
import { addIssues, issuesIn } from '../issues.ts';
import { type Common, NO_AGENT, present, warn } from '../output.ts';

interface Options extends Common {
  repo?: string;
  id?: string;
  label?: string;
  attach?: string[];
  set?: string[];
  wait?: boolean;
  timeout?: number;
}

export async function add(options: Options, given?: string): Promise<void> {
  const home = findHome(options.home);
  const issues = issuesIn(given, options.label);
  const { name, value } = issues ? { name: '', value: {} } : await readGiven(given ?? '');
  if (options.id && Array.isArray(value)) throw new Fault('usage', '--id names one task, and this is a list');
  const flags = {
    ...parseSettings(options.set),
    ...(options.id && { task_id: options.id }),
    ...(options.repo && { repo: expandPath(options.repo, '.') }),
  };
  const accepted = issues
    ? await addIssues(home, issues, attachFromHere(flags, options.attach))
    : await submitTasks(
        home,
        name,
        attachFromHere(
          Array.isArray(value) ? value.map((task) => withFlags(task, flags)) : withFlags(value, flags),
          options.attach,
        ),
      );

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
  present(options, Array.isArray(value) || options.label ? accepted : accepted[0], () =>
    accepted.map(({ task_id }) => oneLine(task_id, 1000)).join('\n'),
  );
  if (!readQueueStatus(home).agent_running) warn(NO_AGENT);
}

async function readGiven(given: string): Promise<{ name: string; value: unknown }> {
  // "Fix the typo in package.json" is a prompt; a path with spaces is a file only if it is there.
  const isFile = /\.jsonc?$/i.test(given) && (!/\s/.test(given) || existsSync(given));
  if (given !== '-' && !isFile) return { name: nameForPrompt(given), value: { prompt: given } };
  const value = readJsonc(await readInput(given));
  const prompt = isObject(value) ? (value.prompt ?? value.objective) : undefined;
  return {
    name: isFile ? basename(given).replace(/c$/i, '') : nameForPrompt(typeof prompt === 'string' ? prompt : ''),
    value,
  };
}

/** A flag replaces the file's field however that is spelt. A task that names no repository means this folder. */
function withFlags(task: unknown, flags: Record<string, unknown>): unknown {
  if (!isObject(task)) return task;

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
