import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { findJson } from '../../protocol/reading/model-text.ts';
import { ancestors, nearest, type Sources } from '../sources.ts';
import { scriptsAt } from './manifest.ts';

const SCRIPT_CALL = /^(?:corepack )?(?:npm|pnpm|yarn|bun)((?: -\S+)*)(?: run)? (\w[\w:.-]*)((?: -\S+)*)$/;
const QUIET_OR_RECURSIVE = /^( (-[rs]|--(silent|recursive|workspaces|if-present|parallel|(filter|workspace)=\S+)))*$/;

/**
 * Whether a command only runs a type checker that emits nothing, directly or through package scripts. `callers` are the
 * scripts through which the command was reached.
 */
export function onlyChecksTypes(command: string, sources: Sources, callers: string[] = []): boolean {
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
