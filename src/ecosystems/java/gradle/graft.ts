import { parse, stringify } from 'smol-toml';
import { entriesOf, readToml } from '../../settings-files.ts';
import { isVersion } from '../versions.ts';

/** A variable must be named as a version, since any other may be a credential that an error would print. */
const NOTATION = String.raw`["'][\w.-]+:[\w.-]+(?::(?:[\w.+-]+|\$\w*[vV]ersion\w*|\$\{\w*[vV]ersion\w*\}))?(?::\w+)?["']|libs(?:\.\w+)+|project\(["'][\w:.-]+["']\)`;
/** A line that declares one dependency of the project, and can do nothing else. */
const DECLARATION = new RegExp(
  String.raw`^[ \t]*(?:[a-z]\w*)?(?:[iI]mplementation|[aA]pi|[cC]ompileOnly|[rR]untimeOnly|[aA]nnotationProcessor)` +
    String.raw`(?:\((?:${NOTATION}|platform\((?:${NOTATION})\))\)| (?:${NOTATION}|platform\((?:${NOTATION})\)))(?=[ \t;]*(?://.*)?\r?$)`,
  'gm',
);
const BLOCK = /(?<=^[ \t]*dependencies\s*\{[ \t]*\r?\n)/m;

/** The user's build script with the plain declarations of a changed one, each in the block that it was written in. */
export function graftScript(before: string, after: string): string {
  const [old, changed] = [before.split(BLOCK), after.split(BLOCK)];
  const declared = (text = ''): string => (text.match(DECLARATION) ?? []).map((line) => `${line}\n`).join('');
  const kept = new Set(after.match(DECLARATION));
  const known = new Set(before.match(DECLARATION));
  const added = (text?: string): string =>
    declared(text?.replace(DECLARATION, (line) => (known.has(line) ? '' : line)));
  const blocks = old.map(
    (text, index) =>
      (index > 0 ? added(changed[index]) : '') + text.replace(DECLARATION, (line) => (kept.has(line) ? line : '')),
  );
  const rest = added(changed.slice(old.length).join('\n'));
  return blocks.join('') + (rest && `\ndependencies {\n${rest}}\n`);
}

/** A known entry may be on the build's own classpath, so it can change its version and nothing else. */
export function graftCatalog(before: string, after: string): string {
  const [old, changed] = [readToml(before), readToml(after)];
  const table = (read: typeof old, name: string): Record<string, unknown> => Object.fromEntries(entriesOf(read(name)));
  const libraries = table(changed, 'libraries');
  for (const [alias, entry] of entriesOf(old('libraries'))) {
    if (moduleOf(libraries[alias]) !== moduleOf(entry)) libraries[alias] = entry;
  }
  const merged = (name: string): object => ({ ...table(old, name), ...table(changed, name) });
  return stringify({ ...parse(before), versions: merged('versions'), libraries, bundles: merged('bundles') });
}

export function graftProperties(before: string, after: string): string {
  const versions = [...after.matchAll(/^(?!org\.gradle\.|systemProp\.)[\w.-]*version[\w.-]*[ \t]*=[ \t]*(\S+)/gim)];
  return [before, ...versions.filter(([, value = '']) => isVersion(value)).map(([line]) => line)].join('\n');
}

/** The "group:name" of each dependency that a script or a catalog names. */
export function modulesIn(path: string, text: string): string[] {
  if (path.endsWith('.toml')) return entriesOf(readToml(text)('libraries')).map(([, entry]) => moduleOf(entry));
  return (text.match(DECLARATION) ?? []).flatMap((line) => /["']([\w.-]+:[\w.-]+)/.exec(line)?.[1] ?? []);
}

function moduleOf(entry: unknown): string {
  const { module, group, name } = Object.fromEntries(entriesOf(entry));
  const written = typeof entry === 'string' ? entry : typeof module === 'string' ? module : [group, name].join(':');
  return written.split(':', 2).join(':');
}
