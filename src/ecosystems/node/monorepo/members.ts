import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import { isObject } from '../../../protocol/reading/lenient.ts';
import { findJson } from '../../../protocol/reading/model-text.ts';
import { foldersMatching, type Member, memberOf, stringsIn } from '../../monorepo.ts';
import { entriesOf } from '../../settings-files.ts';
import { ancestors, type Sources } from '../../sources.ts';
import { DEPENDENCY_FIELDS, manifestAt, textsOf } from '../manifest.ts';

export interface Package extends Member {
  scripts: Record<string, string>;
}

/** The packages of the workspace at `root`, in the order in which it lists them. */
export function readPackages(sources: Sources, root: string): Package[] {
  const packages = memberFolders(sources, root).map((folder): Package => {
    const manifest = manifestAt(sources, folder);
    const { name } = textsOf(manifest);
    return {
      name: name ?? folder,
      folder,
      needs: [],
      importedAs: name ? [name] : [],
      scripts: textsOf(manifest.scripts),
    };
  });
  const neededBy = (folder: string): string[] => {
    const manifest = manifestAt(sources, folder);
    const wanted = DEPENDENCY_FIELDS.flatMap((field) => Object.entries(textsOf(manifest[field])));
    const names = new Set(wanted.flatMap(([name, spec]) => [name, /^(?:workspace|npm):(@?[^@]+)/.exec(spec)?.[1]]));
    const paths = wanted.flatMap(([, spec]) => /^(?:workspace|file|link|portal):(.+)/.exec(spec)?.[1] ?? []);
    return packages
      .filter((it) => names.has(it.name) || paths.some((path) => posix.join(folder, path, '.') === it.folder))
      .map((it) => it.folder);
  };
  // What the root installs, such as a shared lint config, is within every package's reach.
  const shared = neededBy(root);
  for (const each of packages) each.needs = [...neededBy(each.folder), ...shared];
  for (const [alias, path] of pathAliases(sources, root)) memberOf(packages, path)?.importedAs.push(alias);
  return packages;
}

/** The nearest folder, from `from` upwards, that declares a workspace. */
export function workspaceRoot(sources: Sources, from: string): string | undefined {
  return ancestors(from).find((folder) => globsAt(sources, folder).length > 0);
}

export function memberFolders(sources: Sources, root: string): string[] {
  return foldersMatching(sources, root, 'package.json', globsAt(sources, root));
}

function globsAt(sources: Sources, folder: string): string[] {
  const pnpm = parseDocument(sources.text(posix.join(folder, 'pnpm-workspace.yaml')));
  const settings: unknown = pnpm.errors.length === 0 && pnpm.toJS();
  const declared = isObject(settings) && settings.packages ? settings : manifestAt(sources, folder).workspaces;
  return stringsIn(isObject(declared) ? declared.packages : declared).filter(Boolean);
}

/** The names that the root's tsconfig files give to folders. */
function pathAliases(sources: Sources, root: string): [alias: string, path: string][] {
  return sources.paths
    .filter((path) => path.startsWith(posix.join(root, 'tsconfig')) && path.endsWith('.json'))
    .flatMap((path) => {
      const config = findJson(sources.text(path));
      const options = isObject(config) && isObject(config.compilerOptions) ? config.compilerOptions : {};
      const from = posix.join(root, textsOf(options).baseUrl ?? '');
      return entriesOf(options.paths).flatMap(([alias, targets]) =>
        stringsIn(targets).map((target): [string, string] => [alias.replace(/\/?\*.*/, ''), posix.join(from, target)]),
      );
    })
    .filter(([alias]) => alias !== '');
}
