import { isVersion } from '../versions.ts';
import {
  childrenAt,
  childrenOf,
  coordinatesOf,
  type Element,
  everywhere,
  find,
  keepOnly,
  nameOf,
  put,
  readXml,
  textOf,
  writeXml,
} from './xml.ts';

/** What names an artifact. None of it is a command, a path or an address. */
const NAMING =
  /^(parent|dependencyManagement|dependenc(y|ies)|exclusions?|plugin|groupId|artifactId|version|type|classifier|scope|optional)$/;

/** The user's POM with the dependencies and versions of a changed one. A new POM is cut down to those. */
export function graftPom(before: string | undefined, after: string, trusted: readonly string[]): string | undefined {
  const changed = childrenAt(readXml(after), 'project');
  hideProperties(changed, trusted);
  const document = before === undefined ? newModule(changed, trusted) : readXml(before);
  const project = childrenAt(document, 'project');
  if (changed.length === 0 || project.length === 0) return undefined;

  for (const name of ['dependencies', 'dependencyManagement']) {
    put(project, { [name]: keepOnly(childrenAt(changed, name), NAMING) });
  }
  const modules = childrenAt(changed, 'modules').filter((module) => /^\w[\w/-]*(\.\w[\w/-]*)*$/.test(textOf(module)));
  put(project, { modules });
  copyVersion({ project: changed }, { project });
  const [parent, newParent] = [find(project, 'parent'), find(changed, 'parent')];
  if (coordinatesOf(parent) === coordinatesOf(newParent)) copyVersion(newParent, parent);

  const properties = childrenAt(project, 'properties');
  const addresses = trusted.flatMap((text) => text.match(/<url>[^<]*/g) ?? []).join();
  for (const property of childrenAt(changed, 'properties')) {
    if (isVersion(textOf(property)) && !addresses.includes(`{${nameOf(property)}}`)) put(properties, property);
  }
  put(project, { properties });
  graftPlugins(project, changed);
  return writeXml(document);
}

/** A property may be a credential, and an error would print it. So only those that name an artifact or a version stay. */
function hideProperties(elements: Element[], trusted: readonly string[]): void {
  const used = trusted
    .flatMap((text) => text.match(/<(groupId|artifactId|version|classifier|type|scope)>[^<]*/g) ?? [])
    .join();
  const isKnown = (reference: string): boolean =>
    used.includes(reference) || /^\$\{(?!env\.|settings\.)[\w.-]*(version|groupId)[\w.-]*\}$/i.test(reference);
  const hide = (element: Element): void => {
    const text = element['#text'];
    if (typeof text !== 'string') return childrenOf(element).forEach(hide);
    element['#text'] = text.replace(/\$[^}]*\}?/g, (reference) =>
      isKnown(reference) ? reference : 'unknown-property',
    );
  };
  elements.forEach(hide);
}

/** A parent brings plugins with it, so a new module may have only one that the user's POMs are or have. */
function newModule(changed: Element[], trusted: readonly string[]): Element[] {
  const known = trusted
    .flatMap((text) => readXml(text))
    .flatMap((project) => {
      const parent = find(childrenOf(project), 'parent');
      const group = textOf(project, 'groupId') || textOf(parent, 'groupId');
      return [`${group}:${textOf(project, 'artifactId')}`, coordinatesOf(parent)];
    });
  const kept = keepOnly(changed, /^(modelVersion|parent|relativePath|groupId|artifactId|version|packaging)$/);
  return [{ project: kept.filter((each) => nameOf(each) !== 'parent' || known.includes(coordinatesOf(each))) }];
}

/** A new plugin comes without its executions, so it is fetched and never run. */
function graftPlugins(project: Element[], changed: Element[]): void {
  const build = childrenAt(project, 'build');
  const [plugins, known] = [childrenAt(build, 'plugins'), everywhere(build, 'plugin')];
  for (const plugin of everywhere(childrenAt(changed, 'build'), 'plugin')) {
    const same = known.filter((other) => coordinatesOf(other) === coordinatesOf(plugin));
    for (const other of same) copyVersion(plugin, other);
    if (same.length === 0) plugins.push(...keepOnly([plugin], /^(plugin|groupId|artifactId|version)$/));
  }
  put(build, { plugins });
  put(project, { build });
}

function copyVersion(from: Element | undefined, to: Element | undefined): void {
  const version = find(childrenOf(from), 'version');
  if (version) put(childrenOf(to), version);
}
