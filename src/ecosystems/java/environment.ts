import { join } from 'node:path';
import { inHome } from '../../sandbox/user-folders.ts';
import { harmlessLines, settingsFilesAt } from '../../sandbox/user-settings.ts';
import { isInSystem } from '../../sandbox/view.ts';
import { readText } from '../../system/files.ts';
import type { Caches, ToolEnvironment } from '../ecosystem.ts';
import { keepProgram } from './files.ts';
import { gradleVariables, usersGradleFiles, usersGradleHome } from './gradle/home.ts';
import { mavenVariables } from './maven/home.ts';
import { MAVEN_FETCH, MAVEN_REST } from './maven/programs.ts';
import { usersOptions } from './options.ts';

const OPTION_VARIABLES = ['MAVEN_OPTS', 'GRADLE_OPTS', 'JAVA_OPTS', 'JAVA_TOOL_OPTIONS', 'JDK_JAVA_OPTIONS'];

export const environment: ToolEnvironment = {
  harmless: /^(JAVA|ANDROID|GRADLE|MAVEN)_HOME$/,
  registries: /^(JAVA_OPTS|JAVA_TOOL_OPTIONS|JDK_JAVA_OPTIONS|MVNW_(USERNAME|PASSWORD)|ORG_GRADLE_PROJECT_\w+)$/,
  forAgent: ['MAVEN_OPTS', 'GRADLE_OPTS', 'GRADLE_USER_HOME', 'MVNW_REPOURL'],

  variables(caches) {
    if (!usesJava(caches)) return {};
    // The wrapper files its download under this address, so it needs it offline too.
    const mirror = process.env.MVNW_REPOURL;
    return {
      ...mavenVariables(caches),
      ...gradleVariables(caches),
      ...(mirror && (caches.isOnline || harmlessLines(`url=${mirror}`)) && { MVNW_REPOURL: mirror }),
    };
  },

  bin(caches) {
    if (!usesJava(caches)) return [];
    const folder = join(caches.packages, 'java', 'bin');
    keepProgram(join(folder, 'mvn'), launcher('mvn', 'mvnw'));
    keepProgram(join(folder, 'gradle'), launcher('gradle', 'gradlew'));
    keepProgram(join(folder, 'maven-fetch'), MAVEN_FETCH);
    keepProgram(join(folder, 'maven-rest'), MAVEN_REST);
    return [folder];
  },

  // Gradle's build cache holds the results of tests, under only the inputs that the build declares.
  buildCache: { folder: 'caches', results: { path: 'build-cache-1' } },

  toolFolders: () => [
    ...['.m2/repository', '.m2/wrapper', '.m2/toolchains.xml', '.jdks'].map(inHome),
    join(usersGradleHome(), 'jdks'),
  ],

  settingsFiles() {
    const files = [...['.m2/settings.xml', '.m2/settings-security.xml'].map(inHome), ...usersGradleFiles()];
    const options = [
      ...OPTION_VARIABLES.flatMap((name) => usersOptions(name, true)),
      readText(join(usersGradleHome(), 'gradle.properties')),
    ];
    // The JDK's own store has to stay in view of every command.
    const stores = (options.join('\n').match(/(?<=\.ssl\.(trust|key)Store\s*=\s*["']?)\/[^\s"']+/g) ?? []).filter(
      (path) => !isInSystem(path) && !path.includes('/lib/security/'),
    );
    return settingsFilesAt(undefined, ...files, ...stores);
  },
};

function usesJava({ programs }: Caches): boolean {
  return programs.some((program) => /^(mvnw?|gradlew?)$/.test(program));
}

/** Runs the project's wrapper if that has its distribution or can get it, and otherwise the installed program. */
function launcher(program: string, wrapper: string): string {
  return String.raw`#!/bin/sh
folder=$PWD
until [ -f "$folder/${wrapper}" ] || [ -e "$folder/.git" ] || [ "$folder" = / ]; do folder=$(dirname "$folder"); done
if [ -f "$folder/${wrapper}" ]; then
  shell=$(command -v bash || echo sh)
  said=$("$shell" "$folder/${wrapper}" --version 2>&1 < /dev/null) && exec "$shell" "$folder/${wrapper}" "$@"
  echo "${wrapper} is not usable, so the installed ${program} runs." >&2
fi
set -f
IFS=:
for folder in $PATH; do
  [ -f "$folder/${program}" ] && ! [ "$folder/${program}" -ef "$0" ] && exec "$folder/${program}" "$@"
done
printf '%s\n' "$said" "${program}: not found" >&2
exit 127
`;
}
