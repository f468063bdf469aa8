import { posix } from 'node:path';
import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { isInstallInput } from '../../ecosystems/index.ts';
import { ancestors, type Sources } from '../../ecosystems/sources.ts';
import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Settings } from '../../protocol/settings.ts';
import { shellQuote } from '../../system/text.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { detectOther } from '../../workspace/survey/other-projects.ts';
import { orderGates, surveyProject } from '../../workspace/survey/project.ts';
import { readSources } from './sources.ts';

/** Folders whose manifests are there to be tested, copied or shown, or are someone else's. */
const NOT_PROJECTS =
  /(^|\/)(_*([\w.]+[-_])?(fixtures?|examples?|samples?|demos?|templates?|playgrounds?|starters?)_*|_*(tests?|specs?|mocks?|snapshots?)_*|test[-_]?(data|cases|projects)|bench(es|marks?)?|fuzz|vendor(ed)?|third[-_]?party|node_modules|\.[^/]+)(\/|$)/i;

/** The folders of the projects, other than the task's own, that hold these paths. */
export function findOtherProjects(sources: Sources, paths: readonly string[]): string[] {
  const above = new Set(paths.flatMap(ancestors));
  const folders = sources.paths.filter(isInstallInput).map((path) => posix.dirname(path).replace(/^\.$/, ''));
  const roots = [...new Set(folders)]
    .filter(
      (folder) =>
        above.has(folder) && !NOT_PROJECTS.test(posix.relative(sources.folder, folder).replace(/^(\.\.\/?)+/, '')),
    )
    // A project above the task's folder holds the task's own files too, and only the others are changes to it.
    .filter(
      (folder) =>
        !ancestors(sources.folder).includes(folder) || paths.some((path) => !ancestors(path).includes(sources.folder)),
    )
    .flatMap((folder) => detectOther(sources, folder).map(({ toolchain }) => toolchain.root));
  return [...new Set(roots)].toSorted();
}

/** The gates of all the projects in a commit but the task's own. */
export async function gatesOfOthers(repo: Repo, commit: string): Promise<Gate[]> {
  const { sources } = await surveyProject(repo, commit);
  return findOtherProjects(sources, sources.paths).flatMap((folder) => gatesOfProject(sources, folder));
}

/** The gates of another project, as they run from its folder. */
export function gatesOfProject(sources: Sources, folder: string): Gate[] {
  const cwd = posix.relative(sources.folder, folder) || '.';
  return orderGates(detectOther(sources, folder)).map((gate) =>
    inProject(sources, { ...gate, name: `${gate.name}-${folder || 'root'}`, cwd }, folder),
  );
}

/** Marks the gates that run in another project's folder, which must then be installed. */
export function placeGates(sources: Sources, gates: Gate[], projectsOf: (paths: string[]) => string[]): Gate[] {
  return gates.map((gate) => {
    const project = gate.cwd ? projectsOf([gateFolder(sources.folder, gate.cwd)]).at(-1) : undefined;
    return project === undefined ? gate : inProject(sources, gate, project);
  });
}

/** As `placeGates`, for gates that stand whatever the change. `setup` replaces every detected install. */
export async function inTheirProjects(repo: Repo, commit: string, gates: Gate[], { setup }: Settings): Promise<Gate[]> {
  if (setup || !gates.some(({ cwd }) => cwd)) return gates;
  const sources = await readSources(repo, commit);
  return placeGates(sources, gates, (paths) => findOtherProjects(sources, paths));
}

/** Marks a gate as one of the project in this folder. */
function inProject(sources: Sources, gate: Gate, project: string): Gate {
  const toolchains = detectOther(sources, project).map(({ toolchain }) => toolchain);
  return { ...gate, project, command: withTools(gate.command, gateFolder(sources.folder, gate.cwd), toolchains) };
}

/** Puts the project's own tools first. A package manager does that itself for the scripts that it runs. */
function withTools(command: string, folder: string, toolchains: Toolchain[]): string {
  const bin = toolchains.flatMap((toolchain) => toolchain.bin ?? []);
  if (bin.length === 0 || /^(corepack )?(npm|pnpm|yarn|bun) /.test(command)) return command;
  const list = (paths: string[]): string =>
    paths.map((path) => `"$PWD"/${shellQuote(posix.relative(folder, path) || '.')}`).join(':');
  const variables = toolchains
    .flatMap(({ searchPaths = {} }) => Object.entries(searchPaths))
    .map(([name, paths]) => ` ${name}=${list(paths)}`);
  const start = `export PATH=${list(bin)}:"$PATH"${variables.join('')}; `;
  return command.startsWith(start) ? command : start + command;
}
