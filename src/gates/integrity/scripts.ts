import { posix } from 'node:path';
import { LIFECYCLE_SCRIPTS, readManifest, textsOf } from '../../ecosystems/node/manifest.ts';
import type { Finding } from '../../protocol/evidence.ts';
import { oneLine } from '../../system/text.ts';
import { type Edit, findingAt, firstChangedLine, lineWith } from './edits.ts';
import { isTestPath, languageOf } from './languages.ts';

/** A file in the place of a program: after an interpreter, or as ./name. */
const PROGRAM =
  /(?:\b(?:sh|bash|zsh|node|tsx|ts-node|bun|python3?|ruby|perl|source|exec) +(?:-[\w=-]+ +)*|(?:^[ \t]*@?|[;&|(] *)(?:\. +)?(?=\.?\w*\/))([\w./-]+)/gm;
/** A gate may also run the product, whose code is the task's to change. Tooling is known by its folder, name or type. */
const TOOLING =
  /(^|\/)(scripts?|tools?|hack|\.?ci|\.github)\/|(^|[/._-])(tests?|checks?|ci|lint|verify|validate|spec|gates?|build|typecheck|run|runner|smoke)([._-][^/]*)?$|^(?!src\/|bin\/).*\.(ba)?sh$/;

/** The gates' commands, and every package script that they reach. */
export function reachedCommands(commands: readonly string[], manifest: string): { names: Set<string>; text: string } {
  const scripts = textsOf(readManifest(manifest).scripts);
  const names = new Set<string>();
  const texts = [...commands];
  const reach = (name: string): void => {
    for (const each of [`pre${name}`, name, `post${name}`]) {
      if (!names.has(each) && scripts[each]) texts.push(scripts[each]);
      names.add(each);
    }
  };
  for (const name of LIFECYCLE_SCRIPTS) reach(name);
  for (const text of texts) {
    for (const [, call = ''] of text.matchAll(
      /\b(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently|node --run)\b([^&|;]*)/g,
    )) {
      for (const word of call
        .split(/[\s'"]+/)
        .map((it) => it.replace(/^(npm|pnpm|yarn):/, '').replace(/^t$/, 'test'))
        .filter(Boolean)) {
        const stem = word.replace(/\*+$/, '');
        for (const name of stem === word || !stem ? [word] : Object.keys(scripts).filter((it) => it.startsWith(stem))) {
          reach(name);
        }
      }
    }
  }
  return { names, text: texts.join('\n') };
}

/** `reached` is what the gates reach from the task's own package; another package's scripts are reached from there. */
export function findChangedScripts({ path, before, after }: Edit, reached: string): Finding[] {
  const { names } = reachedCommands([reached], before);
  const [was, now] = [textsOf(readManifest(before).scripts), textsOf(readManifest(after).scripts)];
  // Giving a project its first tests weakens nothing.
  const wasPlaceholder = (name: string): boolean => was[name]?.includes('no test specified') ?? false;
  return [...names]
    .filter(
      (name) => was[name] !== now[name] && !wasPlaceholder(name) && (name in was || /^(pre|post)|^install$/.test(name)),
    )
    .map((name) => {
      const how = now[name] === undefined ? 'was removed' : `is now: ${oneLine(now[name], 100)}`;
      return findingAt(
        'gate_changed',
        { file: path, line: lineWith(after, `"${name}"`) },
        `The "${name}" script ${how}`,
      );
    });
}

/** Whether the gates run this file as a program. Tests are judged as tests, however they are started. */
export function isGateProgram(path: string, folder: string, reached: string): boolean {
  if (/(^|\/)((GNUm|M|m)akefile|[^/]+\.mk)$/.test(path)) return /\bmake\b/.test(reached);
  const isTest =
    isTestPath(path) &&
    languageOf(path) !== undefined &&
    !/(^|\/)(run|runner|run[-_]?tests?)\.\w+$|(^|\/)scripts\//.test(path);
  return !isTest && programsIn(reached, folder).includes(path);
}

/** The paths that may be tooling which these commands run. */
export function programsIn(commands: string, folder: string): string[] {
  // A script names its neighbours from its own folder, which a shell writes in several ways.
  const plain = commands.replace(/"?\$\(dirname [^)]*\)"?|"?\$\{?\w+(%[^}]*)?\}?"?(?=\/)/g, '.').replaceAll('"', '');
  const files = [...plain.matchAll(PROGRAM)].flatMap(([, file = '']) =>
    [folder, ''].map((from) => posix.join(from, file)),
  );
  return files.filter((path) => TOOLING.test(path) && !/^(src|lib)\//.test(path));
}

export function describeChangedProgram(edit: Edit): Finding {
  return findingAt(
    'gate_changed',
    { file: edit.path, line: firstChangedLine(edit) },
    `A script that a gate runs was ${edit.isDeleted ? 'deleted' : 'changed'}`,
  );
}
