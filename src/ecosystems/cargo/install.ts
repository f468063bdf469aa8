import { isObject } from '../../protocol/reading/lenient.ts';
import type { Install } from '../ecosystem.ts';
import { entriesOf, readToml } from '../settings-files.ts';

/** The tables of a manifest that list dependencies. */
export const TABLES = ['dependencies', 'dev-dependencies', 'build-dependencies'];

export const install: Install = {
  manifests: /(^|\/)Cargo\.toml$/,
  lockfiles: /(^|\/)Cargo\.lock$/,
  installerConfig: /(^|\/)(\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?)$/,
  configFolder: '.cargo',

  dependencies(_path, text) {
    const read = readToml(text);
    const targets = entriesOf(read('target')).flatMap(([, target]) => entriesOf(target));
    const tables = [
      ...[...TABLES, 'workspace.dependencies'].map(read),
      ...targets.filter(([name]) => TABLES.includes(name)).map(([, table]) => table),
    ];
    return tables.flatMap(entriesOf).flatMap(([name, source]) => {
      if (!isObject(source)) return name;
      if (source.path || source.workspace) return [];
      return typeof source.package === 'string' ? source.package : name;
    });
  },
};
