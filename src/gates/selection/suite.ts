import { posix } from 'node:path';
import { Lineup } from '../../ci/lineup.ts';
import { ECOSYSTEMS, isInstallInput } from '../../ecosystems/index.ts';
import { memberOf, type Monorepo, type Monorepos } from '../../ecosystems/monorepo.ts';
import type { Sources } from '../../ecosystems/sources.ts';
import { listChanges } from '../../git/diff.ts';
import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { freeName, gateKey } from '../names.ts';
import type { Changed } from './affected.ts';
import { findDependents } from './dependents.ts';
import { findOtherProjects, gatesOfProject, placeGates } from './projects.ts';
import { readSources } from './sources.ts';

/** All the gates that a change must pass before it lands, with what narrowing them goes by. */
export interface Suite {
  gates: Gate[];
  change: Changed;
  /** The monorepos that the task's folder is in, on the base and on the commit. */
  monorepos: { before: Monorepo; after: Monorepo | undefined }[];
  /** The folders of the other projects that hold a changed file, or use a project that does. */
  changedProjects: string[];
}

export interface SuiteRequest {
  repo: Repo;
  base: string;
  commit: string;
  /** The gates that were detected for the task's folder. */
  own: Gate[];
  /** False where `setup` replaces the detected install, so that no other project would be installed. */
  installsOthers: boolean;
  /** The files to take as changed. Default: those that differ from the base's. */
  changed?: string[];
}

/** Widens a folder's gates to its whole monorepo, and adds those of each other project that the change reaches. */
export async function findSuite({ repo, base, commit, own, installsOthers, changed }: SuiteRequest): Promise<Suite> {
  const files = changed ?? (await listChanges(repo, base, commit)).map(({ path }) => path);
  const paths = [...(await surveyProject(repo, commit)).files.keys()];
  const change = { repo, commit, paths, files };
  if (!paths.some(isNestedManifest)) {
    return { gates: own, change, monorepos: [], changedProjects: [] };
  }
  const [was, now] = await Promise.all([readSources(repo, base), readSources(repo, commit)]);
  const monorepos = ECOSYSTEMS.flatMap(({ monorepos: kind }) => {
    const before = kind && monorepoOf(kind, was);
    return before ? { before, after: monorepoOf(kind, now) } : [];
  });

  let gates = own;
  for (const { before } of monorepos) gates = await widen(repo, base, gates, before, now);
  const covered = monorepos.flatMap(({ before: { root, members, narrow } }) =>
    narrow ? [root, ...members.map(({ folder }) => folder)] : [],
  );
  // A project that is gone altogether has nothing left to check.
  const isLeft = (folder: string): boolean => paths.some((path) => !folder || path.startsWith(`${folder}/`));
  const projectsOf = (held: string[]): string[] =>
    [...new Set((installsOthers ? [was, now] : []).flatMap((sources) => findOtherProjects(sources, held)))].filter(
      (folder) => isLeft(folder) && !covered.includes(folder),
    );
  const apart = monorepos.flatMap(({ before }) => (before.narrow ? [] : before.members.map(({ folder }) => folder)));
  const outside = paths.filter(
    (path) => isInstallInput(path) && !covered.includes(gateFolder(posix.dirname(path), '.')),
  );
  const dependents = (await findDependents(change, projectsOf(outside))).filter((folder) => !apart.includes(folder));
  const changedProjects = [...new Set([...projectsOf(files), ...dependents])];
  gates = placeGates(was, gates, projectsOf);
  for (const folder of new Set([...changedProjects, ...(installsOthers ? apart.filter(isLeft) : [])])) {
    const old = gatesOfProject(was, folder);
    const added = gatesOfProject(now, folder).filter(({ name }) => !old.some((gate) => gate.name === name));
    gates = join(gates, [...old, ...added], now);
  }
  return { gates, change, monorepos, changedProjects };
}

/** A folder that the monorepo does not list, such as an example, is a project by itself. */
function monorepoOf(kind: Monorepos, sources: Sources): Monorepo | undefined {
  const found = kind.find(sources);
  const isIn = found && (found.root === sources.folder || memberOf(found.members, sources.folder));
  return isIn && found.members.some(({ folder }) => folder !== found.root) ? found : undefined;
}

/** The root's gates, and then those of the package that the root's are not known to run. */
async function widen(repo: Repo, base: string, own: Gate[], monorepo: Monorepo, sources: Sources): Promise<Gate[]> {
  const { root, members } = monorepo;
  const member = memberOf(members, repo.folder);
  if (root === repo.folder || !member || !monorepo.narrow) return own;
  const { gates } = await surveyProject({ ...repo, folder: root }, base);
  const only = new Set([member.folder]);
  const selection = { checked: only, built: only, files: [] };
  // A gate from CI may check what the root's gate of the same kind does not.
  const detected = (await surveyProject(repo, base)).gates.map(gateKey);
  const isCovered = (gate: Gate): boolean =>
    !gate.cwd &&
    detected.includes(gateKey(gate)) &&
    gates.some(({ kind, command, cwd }) => kind === gate.kind && !cwd && monorepo.narrow?.(command, root, selection));
  const fromTask = gates.map((gate) => ({
    ...gate,
    cwd: posix.relative(repo.folder, gateFolder(root, gate.cwd)) || undefined,
  }));
  return join(
    fromTask,
    own.filter((gate) => !isCovered(gate)),
    sources,
  );
}

/** Adds the gates that are not there yet, each under a name of its own. */
function join(first: Gate[], more: Gate[], sources: Sources): Gate[] {
  const gates = [...first];
  for (const gate of more) {
    if (!isAmong(gate, gates, sources)) gates.push({ ...gate, name: freeName(gate.name, gates) });
  }
  return gates;
}

/** CI may spell a gate in another way, as with `npm test` for `npm run test`. */
function isAmong(gate: Gate, gates: Gate[], sources: Sources): boolean {
  if (gates.some((it) => gateKey(it) === gateKey(gate))) return true;
  // Only a gate of the same project has that project installed.
  const alike = gates.filter(({ kind, project }) => kind === gate.kind && project === gate.project);
  const [{ programs } = { programs: [] }] = new Lineup([gate], sources, new Map()).entries;
  const lineup = new Lineup(alike, sources, new Map());
  return !gate.env && programs.length > 0 && programs.every((program) => lineup.runs(program));
}

/** Without such a file a repository is one project. */
export function isNestedManifest(path: string): boolean {
  return path.includes('/') && isInstallInput(path);
}
