import { basename, join, relative } from 'node:path';
import type { Environment } from '../../../sandbox/environment.ts';
import { userFolder } from '../../../sandbox/user-folders.ts';
import { harmlessLines } from '../../../sandbox/user-settings.ts';
import { listPaths, makeFolder, readText, remove, statOf } from '../../../system/files.ts';
import type { Caches } from '../../ecosystem.ts';
import { keepLink, keepText } from '../files.ts';
import { isHarmlessOption, usersOptions } from '../options.ts';
import { FETCH_SCRIPT, offlineScript } from './scripts.ts';

/** With a daemon, Gradle or Kotlin would outlive the command. */
const OPTIONS = ['-Dorg.gradle.daemon=false', '-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process'];

export const usersGradleHome = (): string => userFolder('GRADLE_USER_HOME', '.gradle');

export function usersGradleFiles(): string[] {
  const home = usersGradleHome();
  return [
    ...['gradle.properties', 'init.gradle', 'init.gradle.kts'].map((name) => join(home, name)),
    ...listPaths(join(home, 'init.d')),
  ].filter((path) => statOf(path));
}

export function gradleVariables(caches: Caches): Environment {
  if (!caches.programs.some((program) => program.startsWith('gradle'))) return {};
  const shared = join(caches.packages, 'java', 'gradle');
  return {
    GRADLE_OPTS: [...usersOptions('GRADLE_OPTS', caches.isOnline), ...OPTIONS].join(' '),
    ...(caches.isOnline ? setupHome(shared, caches) : offlineHome(shared, caches)),
  };
}

/** Gradle's logs and compiled scripts hold credentials, so setup's home is a temp folder that links to the downloads. */
function setupHome(shared: string, { temp }: Caches): Environment {
  const home = join(temp.outside, 'gradle');
  remove(home);
  for (const name of ['caches/modules-2', 'wrapper', 'jdks', 'mirrors']) {
    keepLink(join(home, name), makeFolder(join(shared, name)));
  }
  for (const file of usersGradleFiles()) keepLink(join(home, relative(usersGradleHome(), file)), file);
  keepText(join(home, 'init.d', 'intray.gradle'), FETCH_SCRIPT);
  return { GRADLE_USER_HOME: join(temp.inside, 'gradle') };
}

/** The home is the build cache's own folder, since a command could swap any folder inside that for a link. */
function offlineHome(shared: string, { builds }: Caches): Environment {
  const mirrors = usersGradleFiles().some((file) => !file.endsWith('.properties'))
    ? listPaths(join(shared, 'mirrors')).flatMap((file) => readText(file) ?? [])
    : [];
  const script = offlineScript(mirrors.filter((url) => /^[\w:/.-]+$/.test(url) && harmlessLines(`url=${url}`)));
  keepText(join(shared, 'offline', 'init.d', 'intray.gradle'), script);
  keepText(join(shared, 'offline', 'gradle.properties'), offlineProperties(shared));
  for (const name of ['init.d', 'gradle.properties']) keepLink(join(builds, name), join(shared, 'offline', name));
  for (const name of ['init.gradle', 'init.gradle.kts', 'wrapper']) remove(join(builds, name));
  // The wrapper opens a lock file beside its distribution even when there is nothing to download.
  const downloads = listPaths(join(shared, 'wrapper', 'dists')).flatMap((name) => listPaths(name, /^[\da-z]+$/));
  for (const path of downloads.flatMap((folder) => listPaths(folder))) {
    if (!path.endsWith('.lck')) keepLink(join(builds, relative(shared, path)), path);
  }
  return { GRADLE_USER_HOME: builds, GRADLE_RO_DEP_CACHE: makeFolder(join(shared, 'caches')) };
}

/** A build script fails on a property that is not there, so a credential keeps its name and loses its value. */
function offlineProperties(shared: string): string {
  const lines = (readText(join(usersGradleHome(), 'gradle.properties')) ?? '').replace(/\\\r?\n/g, '').split(/\r?\n/);
  const kept = lines.flatMap((line) => {
    const name = /^\s*([\w.-]+)\s*[=:]/.exec(line)?.[1];
    if (!name || name.startsWith('systemProp.')) return [];
    if (name === 'org.gradle.jvmargs') {
      const options = line.split(/^[^=:]*[=:]|\s/).filter(isHarmlessOption);
      return `${name}=${options.join(' ')}\n`;
    }
    return harmlessLines(line) || (name.startsWith('org.gradle.') ? [] : `${name}=hidden\n`);
  });
  const jdks = listPaths(join(shared, 'jdks')).filter((path) => !basename(path).includes('.'));
  return `${jdks.length > 0 ? `org.gradle.java.installations.paths=${jdks.join(',')}\n` : ''}${kept.join('')}`;
}
