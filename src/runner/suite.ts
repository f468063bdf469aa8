import { isInstallInput } from '../ecosystems/index.ts';
import { foreseeGates } from '../gates/selection/foresee.ts';
import { inTheirProjects } from '../gates/selection/projects.ts';
import { findSuite, isNestedManifest, type Suite } from '../gates/selection/suite.ts';
import { listModified } from '../git/checkout.ts';
import { listChanges } from '../git/diff.ts';
import type { Gate } from '../protocol/evidence.ts';
import { baseOf, commitOf } from '../protocol/state.ts';
import { gatesOf } from '../task/contract.ts';
import { gateFolder } from '../workspace/gate-folder.ts';
import { surveyProject } from '../workspace/survey/project.ts';
import type { Workspace } from '../workspace/workspace.ts';
import type { TaskRun } from './run.ts';

/** The detected gates that a commit must pass to land. Undefined without a change, and where the user wrote the gates. */
export async function suiteFor(run: TaskRun, commit: string | null | undefined): Promise<Suite | undefined> {
  const { settings, state, repo } = run;
  if (settings.gates || settings.sandbox === 'read-only' || !commit) return undefined;
  const base = baseOf(state).commit;
  const old = gatesOf(settings, state.work.base);
  // The change may be the first to give the project a gate of some kind.
  const mayAdd = old.length === 0 || (await listChanges(repo, base, commit)).some(({ path }) => isInstallInput(path));
  const found = mayAdd ? (await surveyProject(repo, commit)).gates : [];
  const own = [...old, ...found.filter(({ name }) => !old.some((gate) => gate.name === name))];
  return findSuite({ repo, base, commit, own, installsOthers: !settings.setup });
}

/** The gates that hold whatever the change, with the other projects that they need installed. */
export function standingGates({ settings, state, repo }: TaskRun): Promise<Gate[]> {
  return inTheirProjects(repo, baseOf(state).commit, gatesOf(settings, state.work.base), settings);
}

/** Starts to run the gates on the base while the model works in `workspace`. Without a test gate, it does nothing. */
export function runBaseAhead(run: TaskRun, { lease, checkout }: Workspace): void {
  const { settings, state, repo, ahead } = run;
  const own = gatesOf(settings, state.work.base);
  if (ahead.isStarted || !own.some(({ kind }) => kind === 'test')) return;
  // A model that works in place can change the files to copy, and a run would be remembered under their new content.
  if (settings.workspace === 'in_place' && settings.copy.length > 0) return;
  ahead.start(lease, async function* (until) {
    const request = { repo, base: baseOf(state).commit, own, installsOthers: !settings.setup };
    if (settings.gates) yield await standingGates(run);
    else if (settings.workspace === 'in_place') yield (await findSuite({ ...request, commit: request.base })).gates;
    else {
      const listEdited = async (): Promise<string[]> => [
        ...(run.state.work.change?.files ?? []),
        ...(await listModified(checkout)),
      ];
      yield* foreseeGates(request, { prompt: run.task.prompt, listEdited }, until);
    }
  });
}

/** Says which parts of the repository the change reaches, and the gates that the user named may not. */
export async function beyondNamedGates({ settings, state, repo }: TaskRun, gates: Gate[]): Promise<string[]> {
  const commit = commitOf(state);
  if (!settings.gates || !commit) return [];
  const base = baseOf(state).commit;
  // The base is surveyed already, which spares most tasks a listing of their commit.
  const paths = [...(await surveyProject(repo, base)).files.keys(), ...(state.work.change?.files ?? [])];
  if (!paths.some(isNestedManifest)) return [];
  const { changedProjects } = await findSuite({ repo, base, commit, own: [], installsOthers: true });
  const isNamed = (folder: string): boolean =>
    gates.some(({ command, cwd }) => `${gateFolder(repo.folder, cwd)}/ ${command}`.includes(folder));
  return changedProjects
    .filter((folder) => !isNamed(folder))
    .map((folder) => `The change reaches the project in ${folder}, and none of the gates that were named mentions it.`);
}

/** The gates whose scripts a commit must not weaken. */
export async function guardedGates({ settings, state, repo }: TaskRun, commit: string): Promise<Gate[]> {
  const own = gatesOf(settings, state.work.base);
  if (settings.gates || settings.sandbox === 'read-only') return own;
  return (await findSuite({ repo, base: baseOf(state).commit, commit, own, installsOthers: !settings.setup })).gates;
}
