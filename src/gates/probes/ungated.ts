import { posix } from 'node:path';
import { ancestors } from '../../ecosystems/sources.ts';
import type { Finding } from '../../protocol/findings.ts';
import { groupBy } from '../../system/collections.ts';
import { someOf } from '../../system/text.ts';
import { gateFolder } from '../../workspace/gate-folder.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { runsTests } from '../counts.ts';
import { isFixture, isTestPath } from '../integrity/languages.ts';
import { isCode } from './parts.ts';
import { finding, type GreenChange, probe } from './probe.ts';

const MOST_PROBES = 3;
/** A syntax error in every language. */
const BROKEN = ')]} intray broke this file to see whether a gate notices "\n';
/** Code that projects seldom gate. */
const NOT_PRODUCT =
  /(^|\/)(docs?|website|examples?|samples?|demos?|playgrounds?|templates?|bench\w*|fuzz|scripts?|tools?|hack|vendor|\.[^/]+)\/|\.(sh|bash|d\.ts|pyi)$|\.config\.\w+$/;

/** The files that mark a package, by language. They only choose what to probe: the gates themselves give the answer. */
const PACKAGES = [
  { code: /\.([cm]?[jt]sx?|vue|svelte)$/, manifests: ['package.json', 'deno.json'] },
  { code: /\.py$/, manifests: ['pyproject.toml', 'setup.py', 'requirements.txt'] },
  { code: /\.go$/, manifests: ['go.mod'] },
  { code: /\.rs$/, manifests: ['Cargo.toml'] },
  { code: /\.(java|kts?|scala)$/, manifests: ['pom.xml', 'build.gradle', 'build.gradle.kts', 'build.sbt'] },
  { code: /\.rb$/, manifests: ['Gemfile'] },
  { code: /\.php$/, manifests: ['composer.json'] },
];

/**
 * Finds changed code that no gate reaches. Code in another package or language than the gates' own is broken on
 * purpose, and is ungated if they stay green.
 */
export async function findUngated(change: GreenChange, isProven: boolean): Promise<Finding[]> {
  const { runner, subject, parts, judged } = change;
  const { repo, settings } = runner.workspace;
  const changed = parts.source.filter(({ path, after }) => after && isCode(path) && !NOT_PRODUCT.test(path));
  const testGates = judged.filter(runsTests);
  const gates = judged.filter(({ gate }) => gate.kind !== 'lint');
  // A task that names gates without tests has chosen not to have its code run.
  if (changed.length === 0 || gates.length === 0 || (settings.gates && testGates.length === 0)) return [];

  const { files } = await surveyProject(repo, subject.commit);
  const nearest = (folder: string, manifests: readonly string[]): string | undefined =>
    ancestors(folder).find((above) => manifests.some((name) => files.has(posix.join(above, name))));
  const manifestsOf = (path: string): string[] => PACKAGES.find(({ code }) => code.test(path))?.manifests ?? [];
  const homeOf = (path: string): string | undefined =>
    nearest(path.split('/').slice(0, -1).join('/'), manifestsOf(path));
  const keyOf = (path: string): string => `${manifestsOf(path)[0] ?? posix.extname(path)} ${homeOf(path) ?? '/'}`;
  const folders = gates.map(({ gate }) => gateFolder(repo.folder, gate.cwd));
  const allManifests = PACKAGES.flatMap(({ manifests }) => manifests);
  const isApart = (path: string): boolean =>
    homeOf(path) === undefined
      ? folders.some((folder) => nearest(folder, allManifests) !== undefined)
      : !folders.some((folder) => nearest(folder, manifestsOf(path)) === homeOf(path));

  const groups = groupBy(
    changed.map(({ path }) => path),
    keyOf,
  );
  // Tests that fail without the source have reached it.
  if (isProven && groups.size === 1) return [];
  const ungated: string[] = [];
  for (const [key, paths] of [...groups].filter(([, [path]]) => isApart(path)).slice(0, MOST_PROBES)) {
    // A package with tests of its own counts as reached when a gate runs those, or other tests that load the code.
    const own = [...files.keys()].filter(
      (path) => isTestPath(path) && isCode(path) && !isFixture(path) && keyOf(path) === key,
    );
    const texts = new Map([...paths, ...own].map((path) => [path, BROKEN]));
    const relevant = own.length > 0 && testGates.length > 0 ? testGates : gates;
    if (!(await probe(change, 'broken', { putBack: [], texts }, relevant)).red) ungated.push(...paths);
  }
  if (ungated.length === 0) return [];
  const message = `No gate tests the changed code in ${someOf(ungated, 5)}: the tests still pass with a syntax error there`;
  return [finding('ungated', message, ungated[0])];
}
