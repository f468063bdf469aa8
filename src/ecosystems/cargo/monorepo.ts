import { posix } from 'node:path';
import { isObject } from '../../protocol/reading/lenient.ts';
import { shellQuote } from '../../system/text.ts';
import { foldersMatching, type Member, type Monorepos, stringsIn } from '../monorepo.ts';
import { entriesOf, readToml } from '../settings-files.ts';
import { ancestors } from '../sources.ts';
import { TABLES } from './install.ts';

/** Options that name a feature or a target fail in a package that lacks it, so a command with those is left whole. */
const OPTIONS =
  '(?: --(?:locked|all-targets|all-features|no-fail-fast|keep-going|no-run|no-deps|document-private-items))*';
const EVERY_PACKAGE = new RegExp(
  String.raw`^(cargo (?:\+[\w.-]+ )?(?:build|check|test|clippy|doc)${OPTIONS}) --(?:workspace|all)(${OPTIONS}(?: -- [\w: -]+)?)$`,
);

export const monorepos: Monorepos = {
  reads: /^Cargo\.toml$/,

  find(sources) {
    const manifestAt = (folder: string): ReturnType<typeof readToml> =>
      readToml(sources.text(posix.join(folder, 'Cargo.toml')));
    const root = ancestors(sources.folder).find((folder) => manifestAt(folder)('workspace'));
    if (root === undefined) return undefined;
    const top = manifestAt(root);
    const inherited = new Map(entriesOf(top('workspace.dependencies')));
    const pathsNeededBy = (folder: string): string[] => {
      const manifest = manifestAt(folder);
      const forTargets = entriesOf(manifest('target')).flatMap(([, it]) =>
        TABLES.map((name) => isObject(it) && it[name]),
      );
      return [...TABLES.map(manifest), ...forTargets].flatMap(entriesOf).flatMap(([name, own]) => {
        const [from, spec] = isObject(own) && own.workspace ? [root, inherited.get(name)] : [folder, own];
        return isObject(spec)
          ? stringsIn(spec.path).map((path) => posix.join(from, path, '.').replace(/^\.$/, ''))
          : [];
      });
    };
    const globs = [
      ...stringsIn(top('workspace.members')),
      ...stringsIn(top('workspace.exclude')).map((it) => `!${it}`),
    ];
    // The root's own package is a member, and so is any that a member names by its path.
    const folders = new Set([
      ...(top('package') ? [root] : []),
      ...foldersMatching(sources, root, 'Cargo.toml', globs),
    ]);
    for (const folder of folders) for (const path of pathsNeededBy(folder)) folders.add(path);
    const members = [...folders].map((folder): Member => ({
      name: stringsIn(manifestAt(folder)('package.name'))[0] ?? folder,
      folder,
      needs: pathsNeededBy(folder),
      importedAs: [],
    }));
    return {
      root,
      members,
      narrow(command, from, { checked }) {
        const [, before, after] = EVERY_PACKAGE.exec(command) ?? [];
        // A patch makes a member stand in for a crate that others ask the registry for.
        if (!before || from !== root || top('patch') || top('replace')) return undefined;
        const packages = members.filter(({ folder }) => checked.has(folder));
        return `${before} ${packages.map(({ name }) => `-p ${shellQuote(name)}`).join(' ')}${after}`;
      },
    };
  },
};
