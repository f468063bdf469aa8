import { basename } from 'node:path';
import { Config } from '../../protocol/config.ts';
import { ProjectFile } from '../../protocol/options.ts';
import { readDrop } from '../../protocol/reading/drop.ts';
import { fold, foldKey, isObject, readAs } from '../../protocol/reading/lenient.ts';
import { loadConfig, readConfig } from '../../store/config.ts';
import { findHome, type Home } from '../../store/home.ts';
import { checkIds } from '../../store/intake/accept.ts';
import { readAttached } from '../../store/intake/attach.ts';
import { validateTasks } from '../../store/intake/validate.ts';
import { Fault } from '../../system/errors.ts';
import { plain, plural } from '../../system/text.ts';
import { parseInput, readInput } from '../input.ts';
import { type Common, present } from '../output.ts';

export async function validate(options: Common, file: string): Promise<void> {
  const bytes = await readInput(file);
  try {
    const { words, ...read } = await check(findHome(options.home), basename(file), await parseInput(file, bytes));
    present(options, { valid: true, ...read }, () => `Valid: ${words}`);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    present(options, { valid: false, message: error.message }, () => plain(`Not valid: ${error.message}`));
    process.exitCode = 1;
  }
}

async function check(home: Home, name: string, value: unknown): Promise<{ words: string } & Record<string, unknown>> {
  if (name === '.intray.json') return { words: "a project's options", project: readAs(ProjectFile, value) };
  const configKeys = Object.keys(Config.shape)
    .filter((key) => !key.includes('schema'))
    .map(fold);
  const keys = isObject(value) ? Object.keys(value).map(foldKey) : [];
  const isConfig =
    name === basename(home.config) ||
    (keys.some((key) => configKeys.includes(key)) && !keys.some((key) => ['prompt', 'replyto'].includes(key)));
  if (isConfig) return { words: 'a config', config: readConfig(home, value) };
  const drop = readDrop(value);
  if ('reply' in drop) return { words: 'a reply', ...drop };
  const valid = await validateTasks(home, loadConfig(home), drop.tasks);
  checkIds(home, valid);
  readAttached(
    home,
    valid.map(({ task }) => task),
  );
  return { words: plural(valid.length, 'task'), tasks: valid.map(({ task }) => task) };
}
