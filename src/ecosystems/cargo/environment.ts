import { symlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { userFolder } from '../../sandbox/user-folders.ts';
import { harmlessToml, settingsFilesAt } from '../../sandbox/user-settings.ts';
import { tolerating } from '../../system/errors.ts';
import { lineageOf, makeFolder, statOf } from '../../system/files.ts';
import type { ToolEnvironment } from '../ecosystem.ts';

const userCargoHome = (): string => userFolder('CARGO_HOME', '.cargo');

export const environment: ToolEnvironment = {
  harmless: /^(RUSTUP_\w+|RUSTFLAGS)$/,
  registries: /^cargo_(registr|net|http)\w+$/i,
  forAgent: ['CARGO_HOME'],

  variables({ packages, buildsAnywhere, isOnline }) {
    const home = join(packages, 'cargo');
    if (isOnline) linkUserSettings(home);
    // A crate can compile the path of its build script's output into itself.
    return { CARGO_HOME: home, CARGO_TARGET_DIR: join(buildsAnywhere, 'cargo'), CARGO_NET_OFFLINE: String(!isOnline) };
  },

  buildCache: { folder: 'cargo', goesByTime: true, unseen: vendoredIn },

  toolFolders: () => [userFolder('RUSTUP_HOME', '.rustup')],

  settingsFiles: () => [
    ...settingsFilesAt(harmlessToml, join(userCargoHome(), 'config.toml')),
    ...settingsFilesAt(undefined, join(userCargoHome(), 'credentials.toml')),
  ],
};

/** Cargo takes a vendored crate for a registry's, which cannot change, and so never looks at its files again. */
function vendoredIn(paths: readonly string[]): string[] {
  const crates = new Set(
    paths.filter((path) => path.endsWith('/.cargo-checksum.json')).map((path) => posix.dirname(path)),
  );
  return crates.size > 0 ? paths.filter((path) => lineageOf(path).some((folder) => crates.has(folder))) : [];
}

/** Cargo keeps its cache and its registries' settings in one folder, so intray's own links to the user's settings. */
function linkUserSettings(home: string): void {
  for (const name of ['config.toml', 'credentials.toml']) {
    const theirs = join(userCargoHome(), name);
    if (statOf(theirs)) tolerating(['EEXIST'], () => symlinkSync(theirs, join(makeFolder(home), name)));
  }
}
