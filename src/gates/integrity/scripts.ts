import { posix } from 'node:path';
import { gather } from '../../ecosystems/index.ts';
import { ancestors } from '../../ecosystems/sources.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Finding } from '../../protocol/findings.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { type Edit, findingAt, firstChangedLine } from './edits.ts';
import { isTestPath, languageOf } from './languages.ts';

const SCRIPTS = gather(({ checks }) => checks?.scripts);
const RECIPES = gather(({ checks }) => checks?.recipes);
const INTERPRETERS = ['sh', 'bash', 'zsh', 'source', 'exec', ...gather(({ checks }) => checks?.interpreters)];

/** A file in the place of a program: after an interpreter, or as ./name. */
const PROGRAM = new RegExp(
  String.raw`(?:\b(?:${INTERPRETERS.join('|')}) +(?:-[\w=-]+ +)*|(?:^[ \t]*@?|[;&|(] *)(?:\. +)?(?=\.?\w*\/))([\w./-]+)`,
  'gm',
);
/** A gate may also run the product, whose code is the task's to change. Tooling is known by its folder, name or type. */
const TOOLING =
  /(^|\/)(scripts?|tools?|hack|\.?ci|\.github)\/|(^|[/._-])(tests?|checks?|ci|lint|verify|validate|spec|gates?|build|typecheck|run|runner|smoke)([._-][^/]*)?$|^(?!src\/|bin\/).*\.(ba)?sh$/;

/** The text of every command that the gates of one folder run. */
export interface Reached {
  folder: string;
  commands: string;
}

/** Follows the gates through package scripts, recipes and shell scripts, as they are in `files`. */
export function readReached(repo: Repo, files: Map<string, string>, gates: readonly Gate[]): Promise<Reached[]> {
  // Install scripts run from the task's folder even when no gate does.
  const byFolder = new Map<string, Gate[]>([
    [repo.folder, []],
    ...Map.groupBy(gates, ({ cwd }) => gateFolder(repo.folder, cwd)),
  ]);
  return Promise.all(
    [...byFolder].map(async ([folder, own]) => ({
      folder,
      commands: await follow(
        repo,
        files,
        folder,
        own.map(({ command }) => command),
      ),
    })),
  );
}

async function follow(repo: Repo, files: Map<string, string>, folder: string, commands: string[]): Promise<string> {
  const nearest = (name: string): string | undefined =>
    ancestors(folder)
      .map((above) => files.get(posix.join(above, name)))
      .find(Boolean);
  const recipes = RECIPES.filter(({ program }) => commands.some((command) => program.test(command)));
  const text = await readTexts(
    repo,
    [...SCRIPTS, ...recipes].map(({ file }) => nearest(file)),
  );
  const texts = [...commands, ...recipes.map(({ file }) => text(nearest(file)))];
  const seen = new Set<string>();
  for (;;) {
    const reached = [...texts, ...SCRIPTS.flatMap((it) => it.reach(texts, text(nearest(it.file))))].join('\n');
    const scripts = [...new Set(programsIn(reached, folder))].filter(
      (path) => files.has(path) && !seen.has(path) && !languageOf(path),
    );
    if (scripts.length === 0) return reached;
    const contentOf = await readTexts(
      repo,
      scripts.map((path) => files.get(path)),
    );
    for (const path of scripts) {
      const script = contentOf(files.get(path));
      seen.add(path);
      texts.push(script, ...programsIn(script, posix.dirname(path)).map((called) => `./${called}`));
    }
  }
}

/** Whether the gates run this file as a program. Tests are judged as tests, however they are started. */
export function isGateProgram(path: string, { folder, commands }: Reached): boolean {
  const recipes = RECIPES.find(({ files }) => files.test(path));
  if (recipes) return recipes.program.test(commands);
  const isTest =
    isTestPath(path) &&
    languageOf(path) !== undefined &&
    !/(^|\/)(run|runner|run[-_]?tests?)\.\w+$|(^|\/)scripts\//.test(path);
  return !isTest && programsIn(commands, folder).includes(path);
}

/** The paths that may be tooling which these commands run. */
function programsIn(commands: string, folder: string): string[] {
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

/** Whether a new file of this name can take the place of the recipes that a gate ran, as GNUmakefile does of Makefile. */
export function isDefaultRecipes(path: string): boolean {
  return RECIPES.some(({ file }) => path.toLowerCase().endsWith(file.toLowerCase()));
}
