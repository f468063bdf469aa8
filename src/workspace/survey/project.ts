import { posix } from 'node:path';
import type { DetectedKind, Ecosystem, Toolchain } from '../../ecosystems/ecosystem.ts';
import { ECOSYSTEMS, isInstallInput } from '../../ecosystems/index.ts';
import { buildsNothing, GATE_NAMES, GATE_TIMEOUT_SECONDS } from '../../ecosystems/kinds.ts';
import { installedLockers } from '../../ecosystems/pins/installations.ts';
import { type Pin, PIN_FILES, readPins } from '../../ecosystems/pins/read.ts';
import { nearest, type Sources } from '../../ecosystems/sources.ts';
import { readBlobs, type Repo } from '../../git/repo.ts';
import { type Listing, listTree } from '../../git/tree.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { Base } from '../../protocol/state.ts';
import { rememberRecent } from '../../system/recent.ts';
import { digest } from '../../system/text.ts';
import { otherToolchains } from './other-projects.ts';
import { readProjectFile } from './project-file.ts';

const GATE_ORDER: DetectedKind[] = ['typecheck', 'build', 'test', 'lint'];
const OWN_FILES = /^(\.intray\.json|\.gitattributes|pnpm-workspace\.yaml)$/;
const MOST_READ = 2000;

/** What a commit says about how to install and check it. */
export interface Project extends Listing {
  sources: Sources;
  toolchains: Toolchain[];
  gates: Gate[];
  /** Changes whenever a manifest, a lockfile or an installer's config does. */
  installInputs: string;
  pins: Pin[];
  usesLfs: boolean;
  /** `.intray.json`; throws if that is not valid. */
  readOptions(): Base['project'];
}

interface Survey {
  project: Project;
  /** What `installedLockers` gave, where the project depends on that. */
  lockers: string | undefined;
}

const recent = rememberRecent<Survey>(6);

export async function surveyProject(repo: Repo, commit: string): Promise<Project> {
  const key = JSON.stringify([commit, repo.folder, repo.otherProjects ?? []]);
  const survey = await recent(key, () => readSurvey(repo, commit));
  if (survey.lockers !== undefined && survey.lockers !== installedLockers().join()) {
    Object.assign(survey, await readSurvey(repo, commit));
  }
  return survey.project;
}

async function readSurvey(repo: Repo, commit: string): Promise<Survey> {
  const { files, submodules } = await listTree(repo.store, commit);
  const paths = [...files.keys()];
  const wanted = paths
    .filter(isRead)
    .toSorted((a, b) => a.length - b.length)
    .slice(0, MOST_READ);
  const blobs = await readBlobs(
    repo,
    wanted.map((path) => files.get(path) ?? ''),
  );
  const bytesOf = (path: string): Buffer | undefined => blobs.get(files.get(path) ?? '');
  const sources: Sources = {
    folder: repo.folder,
    paths,
    has: (path) => files.has(path),
    text: (path) => new TextDecoder().decode(bytesOf(path)),
  };
  const found = ECOSYSTEMS.flatMap((ecosystem) => {
    const toolchain = ecosystem.detection.detect(sources);
    return toolchain ? [{ ecosystem, toolchain }] : [];
  });
  const optionsPath = posix.join(nearest(sources, ['.intray.json']) ?? '', '.intray.json');
  const options = bytesOf(optionsPath)?.toString('latin1');
  const project: Project = {
    files,
    submodules,
    sources,
    toolchains: [...found.map(({ toolchain }) => toolchain), ...otherToolchains(sources, repo.otherProjects)],
    gates: orderGates(found),
    installInputs: digest(paths.filter(isInstallInput).map((path) => [path, files.get(path)])),
    pins: readPins(sources),
    usesLfs: wanted.some((path) => path.endsWith('.gitattributes') && /^[^#\n]*filter=lfs/m.test(sources.text(path))),
    readOptions: readProjectFile.bind(
      null,
      optionsPath,
      options,
      repo.folder,
      found.map(({ toolchain }) => toolchain.root),
    ),
  };
  // Looking for those tools searches PATH, and a task asks for its project some twenty times.
  const mayBePython = repo.otherProjects?.length || found.some(({ ecosystem }) => ecosystem.name === 'python');
  return { project, lockers: mayBePython ? installedLockers().join() : undefined };
}

function isRead(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return OWN_FILES.test(name) || PIN_FILES.test(name) || ECOSYSTEMS.some(({ detection }) => detection.reads.test(name));
}

export function orderGates(found: { ecosystem: Ecosystem; toolchain: Toolchain }[]): Gate[] {
  const main = found.filter(({ ecosystem }) => !ecosystem.detection.isFallback);
  const hasTests = main.some(({ toolchain }) => toolchain.gates.test);
  return GATE_ORDER.flatMap((kind) => {
    const needsFallback = !hasTests && !main.some(({ toolchain }) => toolchain.gates[kind]);
    const given = (needsFallback ? found : main).flatMap(({ ecosystem, toolchain }) => {
      const command = toolchain.gates[kind];
      return command ? [{ from: ecosystem.name, command }] : [];
    });
    return given.map(({ from, command }, index) => ({
      name: index === 0 ? GATE_NAMES[kind] : `${GATE_NAMES[kind]}-${from}`,
      kind,
      command,
      timeout_seconds: GATE_TIMEOUT_SECONDS,
      ...(buildsNothing(command) && { builds_nothing: true }),
    }));
  });
}
