import { posix } from 'node:path';
import { ECOSYSTEMS } from '../../ecosystems/index.ts';
import type { Sources } from '../../ecosystems/sources.ts';
import { readTexts, type Repo } from '../../git/repo.ts';
import { surveyProject } from '../../workspace/survey/project.ts';

const READS = ECOSYSTEMS.flatMap(({ detection, monorepos }) => [
  detection.reads,
  ...(monorepos ? [monorepos.reads] : []),
]);

/** A commit with all its manifests, however many: a graph that lacked one would leave a package out. */
export async function readSources(repo: Repo, commit: string): Promise<Sources> {
  const { files } = await surveyProject(repo, commit);
  const paths = [...files.keys()];
  const wanted = paths.filter((path) => READS.some((pattern) => pattern.test(posix.basename(path))));
  const textOf = await readTexts(
    repo,
    wanted.map((path) => files.get(path)),
  );
  return { folder: repo.folder, paths, has: (path) => files.has(path), text: (path) => textOf(files.get(path)) };
}
