import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { findJson } from '../../protocol/reading/model-text.ts';
import type { Focus } from '../focus.ts';
import { ancestors, nearest, type Sources } from '../sources.ts';
import { readManifest, textsOf } from './manifest.ts';

const EXTENSION = /\.[cm]?[jt]sx?$/;
const EXPORTS = /^(export (?!\{\})|declare (global|module)\b|(module\.)?exports\b)/m;
/** A hook, a call or an assignment outside any suite, which lasts for as long as the process. */
const TOP_LEVEL_EFFECT =
  /^(?!(describe|context|suite|it|test)\b)[\w$.]+(\(|(\.[\w$]+|\[.*\]) *=)|^import ['"]|\bglobal(This)?\.\w+ *=[^=]/m;
const SCRIPT_CALL = /^(?:corepack )?(?:npm|pnpm|yarn|bun)((?: -\S+)*)(?: run)? (\w[\w:.-]*)((?: -\S+)*)$/;
const QUIET_OR_RECURSIVE = /^( (-[rs]|--(silent|recursive|workspaces|if-present|parallel|(filter|workspace)=\S+)))*$/;

export const focus: Focus = {
  files: EXTENSION,
  affectsOthers: (path, text, sources) =>
    EXPORTS.test(text) || (TOP_LEVEL_EFFECT.test(text) && !runsInIsolation(path, text, sources)),
  sharesProcess: (path, text, sources) => !runsInIsolation(path, text, sources),
  imports: {
    namesOf: (path) => {
      const bare = path.replace(EXTENSION, '');
      return [`/${bare}`, `/${bare.replace(/\/index$/, '')}`, posix.basename(bare)];
    },
    // An alias cannot be resolved here, so any path that is not relative stands for every file of its name.
    namesIn: (path, text) =>
      (text.match(/[\w@./-]+/g) ?? [])
        .filter((word) => word.includes('/') || EXTENSION.test(word))
        .map((word) => word.replace(EXTENSION, ''))
        .map((word) => (/^\.\.?\//.test(word) ? posix.resolve('/', path, '..', word) : posix.basename(word))),
  },
  packageOf(path, sources) {
    const folder = nearest(sources, ['package.json'], path) ?? '';
    return Object.keys(scriptsAt(sources, folder)).some((name) => name.startsWith('test')) ? folder : undefined;
  },
  onlyChecksTypes: (command, sources) => onlyChecksTypes(command, sources, []),
};

/** Vitest, Jest and `node --test` give each file globals of its own. Mocha and unknown runners may not. */
function runsInIsolation(path: string, text: string, sources: Sources): boolean {
  const manifests = ancestors(path)
    .map((folder) => sources.text(posix.join(folder, 'package.json')))
    .join('');
  if (/\b(mocha|bun test)\b|no-isolate|isolation[= ]none/.test(manifests)) return false;
  return /['"]node:test['"]/.test(text) || /"(jest|vitest)"/.test(manifests);
}

/** `callers` are the scripts through which the command was reached. */
function onlyChecksTypes(command: string, sources: Sources, callers: string[]): boolean {
  return command.split('&&').every((part) => {
    const call = part.trim();
    const options = /^(?:npx )?(?:tsc|tsgo|vue-tsc)((?: [\w./-]+)*)$/.exec(call)?.[1];
    if (options !== undefined) {
      return options ? / --noEmit($| -)/.test(options) && !/ (-b|--build)\b/.test(options) : emitsNothing(sources);
    }
    const [, before = '', name, after = ''] = SCRIPT_CALL.exec(call) ?? [];
    if (!name || !QUIET_OR_RECURSIVE.test(before + after)) return false;
    const own = nearest(sources, ['package.json']) ?? '';
    const isRecursive = /-r|-filter|-workspace/.test(before + after);
    const folders = isRecursive
      ? sources.paths.filter((path) => /(^|\/)package\.json$/.test(path)).map((path) => ancestors(path)[1] ?? '')
      : [own];
    const found = folders.filter((folder) => name in scriptsAt(sources, folder));
    return (
      found.length > 0 &&
      found.every((folder) => {
        const [scripts, key] = [scriptsAt(sources, folder), `${folder}:${name}`];
        return (
          callers.includes(key) ||
          [scripts[`pre${name}`], scripts[name], scripts[`post${name}`]].every(
            (script) => !script || onlyChecksTypes(script, { ...sources, folder }, [...callers, key]),
          )
        );
      })
    );
  });
}

function emitsNothing(sources: Sources): boolean {
  const config = findJson(sources.text(posix.join(sources.folder, 'tsconfig.json')));
  return isObject(config) && isObject(config.compilerOptions) && config.compilerOptions.noEmit === true;
}

function scriptsAt(sources: Sources, folder: string): Record<string, string> {
  return textsOf(readManifest(sources.text(posix.join(folder, 'package.json'))).scripts);
}
