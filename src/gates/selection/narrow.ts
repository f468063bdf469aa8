import { memberOf, type Monorepo, type Selection } from '../../ecosystems/monorepo.ts';
import type { Gate, Gated } from '../../protocol/evidence.ts';
import { plural, someOf } from '../../system/text.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { isTestPath } from '../integrity/languages.ts';
import { mayBuild } from '../names.ts';
import { selectPackages } from './affected.ts';
import type { Suite } from './suite.ts';

/** The gates to run on a task's commit, and what they cover. `gated` is absent in a repository of one project. */
export interface Chosen {
  gates: Gate[];
  gated?: Gated;
}

/** Narrows a suite to the packages that its change can reach. Whatever is in doubt stays whole. */
export async function narrowSuite(suite: Suite): Promise<Chosen> {
  const reasons: string[] = [];
  for (const { before, after } of suite.monorepos) {
    const selection = await selectPackages(suite.change, before, after);
    if (typeof selection === 'string') reasons.push(selection);
    else if (after) {
      const gates = before.narrow
        ? narrowGates(suite, before, after, selection)
        : dropProjects(suite, after, selection);
      if (!reaches(gates, suite, after, selection)) reasons.push('the changed packages lack checks of their own');
      else if (suite.gates.every((gate) => gates.includes(gate))) {
        reasons.push("the root's commands cannot be narrowed with certainty");
      } else return { gates, gated: describe(suite, gates, after, selection) };
    }
  }
  return wholeSuite(suite, reasons[0] ?? '');
}

/** The suite as it is. `reason` is a clause. */
export function wholeSuite(suite: Suite, reason: string): Chosen {
  const { gates, monorepos } = suite;
  const projects = projectsIn(gates);
  if (monorepos.length === 0 && projects.length === 0) return { gates };
  const summary =
    monorepos.length > 0
      ? `Every package, because ${reason}.${alsoGated(projects)}`
      : `The task's own project.${alsoGated(projects)}`;
  return { gates, gated: { packages: null, projects, summary } };
}

/** The folders of the other projects that these gates need installed. */
export function projectsIn(gates: readonly Gate[]): string[] {
  return [...new Set(gates.flatMap(({ project }) => project ?? []))].toSorted();
}

/** Whether the gates run the packages' code, and their tests if they have any. If not, only the whole suite may. */
function reaches(gates: Gate[], { change }: Suite, { members }: Monorepo, { checked }: Selection): boolean {
  const selected = members.filter(({ folder }) => checked.has(folder));
  const hasTests = change.paths.some((path) => isTestPath(path) && memberOf(selected, path));
  return gates.some(({ kind }) => (hasTests ? kind === 'test' : kind !== 'lint'));
}

function narrowGates({ gates, change }: Suite, before: Monorepo, after: Monorepo, selection: Selection): Gate[] {
  const commands = gates.map(({ command, cwd }) => {
    const folder = gateFolder(change.repo.folder, cwd);
    // The two differ when the change gives a package a script, or takes one away.
    const [was, now] = [before, after].map((monorepo) => monorepo.narrow?.(command, folder, selection));
    return was === now ? now : undefined;
  });
  // A gate that stays whole may need every package built. One in a selected package needs no more than that package.
  const needsAll = gates.some(
    ({ kind, cwd }, index) =>
      commands[index] === undefined && kind !== 'lint' && !selection.built.has(gateFolder(change.repo.folder, cwd)),
  );
  return gates.flatMap((gate, index) => {
    const command = commands[index];
    if (command === undefined || (needsAll && mayBuild(gate) && gate.kind !== 'typecheck')) return gate;
    return command ? { ...gate, command } : [];
  });
}

/** Where each member has gates of its own, leaves out those of the members that the change cannot reach. */
function dropProjects({ gates, changedProjects }: Suite, { members }: Monorepo, { checked }: Selection): Gate[] {
  const isSpared = (project: string): boolean =>
    members.some(({ folder }) => folder === project) && !checked.has(project) && !changedProjects.includes(project);
  return gates.filter(({ project }) => project === undefined || !isSpared(project));
}

function describe(suite: Suite, gates: Gate[], monorepo: Monorepo, { checked }: Selection): Gated {
  const { members } = monorepo;
  const packages = members.filter(({ folder }) => checked.has(folder)).map(({ name }) => name);
  const projects = projectsIn(gates).filter((project) => !members.some(({ folder }) => folder === project));
  const whole = gates.filter((gate) => monorepo.narrow && suite.gates.includes(gate) && gate.project === undefined);
  const names = whole.map(({ name }) => name).join(', ');
  const summary = [
    `${packages.length} of ${plural(members.length, 'package')}, which changed or depend on one that did: ${someOf(packages, 12)}.`,
    names && ` Not narrowed: ${names}.`,
    alsoGated(projects),
  ].join('');
  return { packages, projects, summary };
}

function alsoGated(projects: string[]): string {
  const folders = projects.map((folder) => folder || "the repository's root");
  return projects.length > 0
    ? ` Also the ${projects.length > 1 ? 'projects' : 'project'} in ${someOf(folders, 12)}.`
    : '';
}
