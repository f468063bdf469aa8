import { posix } from 'node:path';
import type { Detection, Toolchain } from '../ecosystem.ts';
import { ancestors, inFolder, nearest, pathsIn, type Sources } from '../sources.ts';
import { childrenAt, readXml, textOf } from './maven/xml.ts';

const GRADLE_SETTINGS = ['settings.gradle', 'settings.gradle.kts'];
const GRADLE_BUILDS = ['build.gradle', 'build.gradle.kts'];
/** Plugins whose check CI often calls by name, so that no phase of the build fetches it. */
const CHECK_PLUGINS = /<artifactId>(?:maven-(checkstyle|pmd)|(spotless|spotbugs)-maven)-plugin</g;
/** One module needs a jar of another, which the test phase does not make. */
const NEEDS_JARS = /<type>test-jar<|<classifier>tests<|<artifactId>(maven-shade|moditect-maven)-plugin</;

export const detection: Detection = {
  reads: /^pom\.xml$/,

  detect(sources) {
    const own = nearest(sources, ['pom.xml', ...GRADLE_BUILDS, ...GRADLE_SETTINGS]);
    if (own === undefined) return undefined;
    const isMaven = sources.has(posix.join(own, 'pom.xml'));
    const root = isMaven ? reactorOf(sources, own) : (nearest(sources, GRADLE_SETTINGS, own) ?? own);
    const atRoot = (command: string): string => inFolder(posix.relative(sources.folder, root), command);
    const hasTests = pathsIn(sources, root).some((path) =>
      /(^|\/|[a-z](?=T))[Tt]ests?\/.*\.(java|kt|groovy|scala)$/.test(path),
    );
    const { build, test, ...steps } = isMaven ? mavenSteps(sources, root) : GRADLE_STEPS;
    return {
      root,
      ...steps,
      installsByBuilding: true,
      // The tests' command compiles too, and each start of these tools costs seconds.
      gates: hasTests ? { test: atRoot(test) } : { build: atRoot(build) },
    };
  },
};

type Steps = Pick<Toolchain, 'install' | 'fetchGrafted' | 'runtime'> & { build: string; test: string };

const GRADLE_STEPS: Steps = {
  install: 'gradle --continue intrayFetch',
  fetchGrafted: 'gradle --continue intrayFetch',
  build: 'gradle classes',
  test: 'gradle --continue test',
  runtime: ['gradle', 'java'],
};

function mavenSteps(sources: Sources, root: string): Steps {
  const poms = pathsIn(sources, root)
    .filter((path) => posix.basename(path) === 'pom.xml' && !/(^|\/)src\//.test(path))
    .map((path) => sources.text(posix.join(root, path)).replace(/<!--[^]*?-->/g, ''));
  const goals = [...poms.join('').matchAll(CHECK_PLUGINS)].map(([, own, other]) => `${own ?? other}:check`);
  const phase = poms.length > 1 && poms.some((pom) => NEEDS_JARS.test(pom)) ? 'package' : 'test';
  return {
    install: ['maven-fetch base', phase, ...new Set(goals)].join(' '),
    fetchGrafted: 'maven-fetch added',
    build: 'mvn -B compile',
    test: poms.length > 1 ? `mvn -B --fail-at-end ${phase} || maven-rest ${phase}` : 'mvn -B test',
    runtime: ['mvn', 'java'],
  };
}

/** The topmost folder whose POM builds this one as a module, at any depth. */
function reactorOf(sources: Sources, own: string): string {
  return ancestors(own).reduce((root, above) => {
    const modules = childrenAt(readXml(sources.text(posix.join(above, 'pom.xml'))), 'project', 'modules');
    const folders = modules.map((module) => posix.join(above, textOf(module)).replace(/\/(pom\.xml)?$/, ''));
    return folders.includes(root) ? above : root;
  }, own);
}
