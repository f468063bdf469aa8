import { gather } from '../../ecosystems/index.ts';
import type { Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { mayBuild } from '../names.ts';

const FOCUSES = gather(({ focus }) => focus);

/** Leaves out the gates that, with this commit's scripts, only check types. A probe's tests need nothing from them. */
export async function withoutTypeChecks(repo: Repo, commit: string, gates: readonly Gate[]): Promise<readonly Gate[]> {
  if (!gates.some(mayBuild)) return gates;
  const { sources } = await surveyProject(repo, commit);
  return gates.filter(({ command, cwd }) => {
    const there = { ...sources, folder: gateFolder(repo.folder, cwd) };
    return !FOCUSES.some((focus) => focus.onlyChecksTypes?.(command, there));
  });
}
