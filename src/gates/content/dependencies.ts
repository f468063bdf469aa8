import { gather } from '../../ecosystems/index.ts';
import type { Finding } from '../../protocol/findings.ts';
import { someOf } from '../../system/text.ts';
import { isFixture } from '../integrity/languages.ts';
import { type Comparison, type FileText, lineOf, readSizes, readWithin } from './changed-files.ts';

const INSTALLS = gather(({ install }) => install).filter(({ dependencies }) => dependencies);
const MOST_MANIFESTS = 500;

export function listsDependencies(path: string): boolean {
  return INSTALLS.some(({ manifests }) => manifests?.test(path)) && !isFixture(path);
}

/** Finds packages that a manifest now asks for, and that no manifest of the same ecosystem did on the base. */
export async function findNewDependencies(comparison: Comparison, texts: readonly FileText[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const install of INSTALLS) {
    const isManifest = (path: string): boolean => listsDependencies(path) && install.manifests?.test(path) === true;
    const namesIn = (path: string, text: string): string[] => install.dependencies?.(path, text) ?? [];
    const edited = texts.filter(({ path }) => isManifest(path));
    const old = new Set(edited.flatMap(({ path, before }) => namesIn(path, before)));
    const addedTo = ({ path, after }: FileText): string[] =>
      [...new Set(namesIn(path, after))].filter((name) => !old.has(name));
    if (edited.every((text) => addedTo(text).length === 0)) continue;

    for await (const { path, before } of readFromBase(comparison, isManifest)) {
      for (const name of namesIn(path, before)) old.add(name);
    }
    for (const text of edited) {
      const names = addedTo(text);
      const [first] = names;
      if (first === undefined) continue;
      const message = `${names.length === 1 ? 'A dependency was' : 'Dependencies were'} added: ${someOf(names)}`;
      const line = lineOf(text.after, `"${first}"`) ?? lineOf(text.after, first);
      findings.push({ kind: 'dependency_added', file: text.path, line, message });
      for (const name of names) old.add(name);
    }
  }
  return findings;
}

async function* readFromBase(
  { repo, baseFiles }: Comparison,
  isWanted: (path: string) => boolean,
): AsyncGenerator<FileText> {
  const files = [...baseFiles]
    .filter(([path]) => isWanted(path))
    .slice(0, MOST_MANIFESTS)
    .map(([path, before]) => ({ path, before, after: null, insertions: 0, deletions: 0 }));
  yield* readWithin(repo, await readSizes(repo, files));
}
