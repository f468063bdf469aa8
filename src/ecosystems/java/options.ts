import { inHome } from '../../sandbox/user-folders.ts';
import { readText } from '../../system/files.ts';

/** Memory and modules. Any other option of the JVM may hold a password. */
const HARMLESS = /^(-X(m[sx]|ss)\w+|-XX:[+-]\w+|-XX:\w+=\d+\w?|--add-(opens|exports)=\S+|-Dfile\.encoding=\S+)$/;

/** The JVM options in one of the user's variables: all of them for setup, and otherwise the harmless ones. */
export function usersOptions(variable: string, isOnline: boolean): string[] {
  const script = variable === 'MAVEN_OPTS' ? (readText(inHome('.mavenrc')) ?? '') : '';
  const assigned = [...script.matchAll(/^\s*(?:export )?MAVEN_OPTS=["']?([^"'\r\n]*)/gm)].map(([, value]) => value);
  return [process.env[variable], ...assigned]
    .join(' ')
    .replace(/\$\{?HOME\b\}?/g, () => inHome(''))
    .split(/\s+/)
    .filter((word) => word && !/^\$\{?MAVEN_OPTS/.test(word) && (isOnline || isHarmlessOption(word)));
}

export function isHarmlessOption(word: string): boolean {
  return HARMLESS.test(word);
}
