import { isObject } from '../../protocol/reading/lenient.ts';
import { textsOf } from '../node/manifest.ts';
import { entriesOf, type readToml } from '../settings-files.ts';

export type Pyproject = ReturnType<typeof readToml>;

/** The groups and extras that hold what the checks need, as opposed to those for docs, releases or optional features. */
const FOR_CHECKS = /^(dev|develop|development|tests?|testing|lint|linting|typing|types|type[-_]?check(ing)?|mypy)$/i;

/** The names in a table of groups or extras that the checks need. */
export function forChecks(pyproject: Pyproject, table: string): string[] {
  return entriesOf(pyproject(table)).flatMap(([name]) => (FOR_CHECKS.test(name) ? name : []));
}

export function extrasForChecks(pyproject: Pyproject, setupFiles = ''): string[] {
  const inSetup = /extras_require[^]*/.exec(setupFiles)?.[0].matchAll(/^(\w+) *=|["'](\w+)["']\s*:/gm) ?? [];
  const tables = [
    'project.optional-dependencies',
    'tool.poetry.extras',
    'tool.setuptools.dynamic.optional-dependencies',
  ];
  return [
    ...new Set([
      ...tables.flatMap((table) => forChecks(pyproject, table)),
      ...[...inSetup].map(([, bare, quoted]) => bare ?? quoted ?? '').filter((name) => FOR_CHECKS.test(name)),
    ]),
  ];
}

/** What pyproject.toml asks for, to run the project and its checks, in pip's words. */
export function listRequirements(pyproject: Pyproject): string[] {
  const ownName = nameOf(stringsIn(pyproject('project.name') ?? pyproject('tool.poetry.name')).join(''));
  const seen = new Set<string>();
  const listed = (table: string, name: string): string[] => {
    const key = `${table} ${nameOf(name)}`;
    if (seen.has(key)) return [];
    seen.add(key);
    return expand(entriesOf(pyproject(table)).find(([each]) => nameOf(each) === nameOf(name))?.[1]);
  };
  const extra = (name: string): string[] => listed('project.optional-dependencies', name);
  const group = (name: string): string[] => listed('dependency-groups', name);
  // A group may include another, and a requirement may name the project itself to include some of its extras.
  const expand = (list: unknown): string[] =>
    [list].flat().flatMap((item) => {
      if (typeof item !== 'string') return stringsIn(textsOf(item)['include-group']).flatMap(group);
      if (!ownName || nameOf(item) !== ownName) return item;
      return (/\[(.*?)\]/.exec(item)?.[1]?.split(',') ?? []).flatMap(extra);
    });
  const groups = [...forChecks(pyproject, 'dependency-groups'), ...stringsIn(pyproject('tool.uv.default-groups'))];
  return [
    ...new Set([
      ...['project.dependencies', 'tool.uv.dev-dependencies'].flatMap((name) => expand(pyproject(name))),
      ...extrasForChecks(pyproject).flatMap(extra),
      ...groups.flatMap(group),
      ...listedForPoetry(pyproject),
    ]),
  ];
}

/** Whether packages come from places that pip would not know. It would take a stranger's of the same name from PyPI. */
export function hasOwnSources(pyproject: Pyproject): boolean {
  return ['tool.uv.sources', 'tool.uv.workspace', 'tool.uv.index', 'tool.poetry.source'].some(pyproject);
}

/** A requirement's name, in the form in which names are compared. */
export function nameOf(requirement: string): string {
  return (/^\s*(\w[\w.-]*)/.exec(requirement)?.[1] ?? '').toLowerCase().replace(/[_.-]+/g, '-');
}

/** Poetry installs every group that is not optional. */
function listedForPoetry(pyproject: Pyproject): string[] {
  const groups = entriesOf(pyproject('tool.poetry.group')).flatMap(([name, group]) =>
    isObject(group) && (!group.optional || FOR_CHECKS.test(name)) ? [group.dependencies] : [],
  );
  const inExtras = extrasForChecks(pyproject).flatMap((name) => stringsIn(pyproject(`tool.poetry.extras.${name}`)));
  return [pyproject('tool.poetry.dependencies'), pyproject('tool.poetry.dev-dependencies'), ...groups]
    .flatMap(entriesOf)
    .filter(([name]) => name !== 'python')
    .flatMap(([name, given]) =>
      [given].flat().flatMap((each: unknown) => {
        const table = isObject(each) ? each : { version: each };
        return table.optional && !inExtras.map(nameOf).includes(nameOf(name)) ? [] : fromPoetry(name, table);
      }),
    );
}

function fromPoetry(name: string, table: Record<string, unknown>): string {
  const { version = '*', path, git, rev, tag, branch, url, python, platform, markers } = textsOf(table);
  if (path) return path.startsWith('.') ? path : `./${path}`;
  const extras = stringsIn(table.extras).join(',');
  const named = extras ? `${name}[${extras}]` : name;
  if (git) return `${named} @ git+${[git, rev ?? tag ?? branch ?? []].flat().join('@')}`;
  if (url) return `${named} @ ${url}`;
  const conditions = [
    ...specifiers(python ?? '*').map((each) => each.replace(/^(\D+)(.*)/, 'python_version $1 "$2"')),
    ...(platform ? [`sys_platform == "${platform}"`] : []),
    ...(markers ? [`(${markers})`] : []),
  ];
  return `${named}${specifiers(version).join(',')}${conditions.length > 0 ? `; ${conditions.join(' and ')}` : ''}`;
}

/** Poetry's constraint as pip's specifiers. pip has no "or", so such a constraint is left to the lockfile. */
function specifiers(constraint: string): string[] {
  if (constraint.includes('|')) return [];
  return [...constraint.matchAll(/([<>=!~^]*)\s*(\d[\w.*+!-]*)/g)].flatMap(([, operator = '', version = '']) => {
    if (operator !== '^' && operator !== '~') return `${/^=?$/.test(operator) ? '==' : operator}${version}`;
    const parts = /^[\d.]*\d/.exec(version)?.[0].split('.').map(Number) ?? [];
    const last = parts.length - 1;
    const raised = operator === '~' ? Math.min(1, last) : parts.findIndex((part, at) => part > 0 || at === last);
    return [`>=${version}`, `<${[...parts.slice(0, raised), (parts[raised] ?? 0) + 1].join('.')}`];
  });
}

function stringsIn(list: unknown): string[] {
  return [list].flat().filter((item) => typeof item === 'string');
}
