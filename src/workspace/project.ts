import { posix } from 'node:path';
import { type GateName, nearest, type Sources, type Toolchain } from '../ecosystems/ecosystem.ts';
import { ECOSYSTEMS, isInstallInput } from '../ecosystems/index.ts';
import { readBlobs, type Repo } from '../git/repo.ts';
import { type Listing, listTree } from '../git/tree.ts';
import type { Gate } from '../protocol/evidence.ts';
import { ProjectFile } from '../protocol/options.ts';
import { readJsonc } from '../protocol/reading/jsonc.ts';
import { readAs } from '../protocol/reading/lenient.ts';
import type { Base } from '../protocol/state.ts';
import { Fault, messageOf } from '../system/errors.ts';
import { rememberRecent } from '../system/recent.ts';
import { digest } from '../system/text.ts';

export const GATE_TIMEOUT_SECONDS = 600;
const GATE_ORDER: GateName[] = ['tsc', 'build', 'test', 'lint'];
const OWN_FILES = /^(\.intray\.json|\.gitattributes)$/;
const MOST_READ = 2000;

/** What a commit says about how to install and check it. */
export interface Project extends Listing {
  toolchains: Toolchain[];
  gates: Gate[];
  /** Changes whenever a manifest, a lockfile or an installer's config does. */
  installInputs: string;
  usesLfs: boolean;
  /** `.intray.json`; throws if that is not valid. */
  readOptions(): Base['project'];
}

const recent = rememberRecent<Project>(6);

export function surveyProject(repo: Repo, commit: string): Promise<Project> {
  return recent(`${commit} ${repo.folder}`, async () => {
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
      const toolchain = ecosystem.detect(sources);
      return toolchain ? [{ name: ecosystem.name, ...toolchain }] : [];
    });
    const optionsPath = posix.join(nearest(sources, ['.intray.json']) ?? '', '.intray.json');
    const options = bytesOf(optionsPath)?.toString('latin1');
    return {
      files,
      submodules,
      toolchains: found,
      gates: orderGates(found),
      installInputs: digest(paths.filter(isInstallInput).map((path) => [path, files.get(path)])),
      usesLfs: wanted.some((path) => path.endsWith('.gitattributes') && /^[^#\n]*filter=lfs/m.test(sources.text(path))),
      readOptions: readOptions.bind(null, optionsPath, options),
    };
  });
}

function isRead(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return OWN_FILES.test(name) || ECOSYSTEMS.some(({ reads }) => reads.test(name));
}

function orderGates(found: (Toolchain & { name: string })[]): Gate[] {
  const others = found.filter(({ name }) => name !== 'make');
  const makefile = found.find(({ name }) => name === 'make');
  const hasTests = others.some(({ gates }) => gates.test);
  return GATE_ORDER.flatMap((gate) => {
    const givers = others.filter(({ gates }) => gates[gate]);
    return (givers.length === 0 && !hasTests && makefile ? [makefile] : givers).flatMap(({ name, gates }, index) => {
      const command = gates[gate];
      return command
        ? [
            {
              name: index === 0 ? gate : `${gate}-${name}`,
              kind: gate === 'tsc' ? 'typecheck' : gate,
              command,
              timeout_seconds: GATE_TIMEOUT_SECONDS,
            },
          ]
        : [];
    });
  });
}

function readOptions(path: string, bytes: string | undefined): Base['project'] {
  try {
    return bytes === undefined ? {} : readAs(ProjectFile, readJsonc(Buffer.from(bytes, 'latin1')));
  } catch (error) {
    throw new Fault('invalid_config', `${path} at the base: ${messageOf(error)}`, 'Mend it and commit.');
  }
}
