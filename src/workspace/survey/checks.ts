import type { Adoption, Survey } from '../../ci/adopt.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { surveyProject } from './project.ts';

/** A commit's gates, joined with the checks of its CI. With `named` gates, it only finds what those leave out. */
export async function surveyChecks(
  repo: Repo,
  commit: string,
  {
    named,
    others,
    failed = new Map(),
    isOpen = false,
  }: { named?: Gate[] } & Partial<Pick<Survey, 'others' | 'failed' | 'isOpen'>> = {},
): Promise<Adoption> {
  const { adoptChecks } = await import('../../ci/adopt.ts');
  const { files, sources, gates, toolchains } = await surveyProject(repo, commit);
  const read = async (path: string): Promise<string> => (await readTexts(repo, [files.get(path)]))(files.get(path));
  const node = toolchains.find(({ runtime }) => runtime[0] === 'node');
  return adoptChecks({
    sources,
    files: { paths: sources.paths, read },
    manager: node?.runtime.slice(1).join(' ') ?? 'npm',
    gates: named ?? gates,
    areNamed: named !== undefined,
    others,
    failed,
    isOpen,
  });
}
