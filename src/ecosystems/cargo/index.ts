import { symlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { userCargoHome } from '../../sandbox/user-folders.ts';
import { tolerating } from '../../system/errors.ts';
import { makeFolder, statOf } from '../../system/files.ts';
import { type Ecosystem, nearest } from '../ecosystem.ts';
import { readToml } from '../settings-files.ts';

export const cargo: Ecosystem = {
  name: 'cargo',
  reads: /^Cargo\.toml$/,
  manifests: /(^|\/)Cargo\.toml$/,
  lockfiles: /(^|\/)Cargo\.lock$/,
  installerConfig: /(^|\/)(\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?)$/,

  detect(sources) {
    const own = nearest(sources, ['Cargo.toml']);
    if (own === undefined) return undefined;
    const manifest = readToml(sources.text(posix.join(own, 'Cargo.toml')));
    const everything = manifest('workspace') ? ' --workspace' : '';
    const hasClippy =
      nearest(sources, ['clippy.toml', '.clippy.toml']) !== undefined ||
      ['lints.clippy', 'workspace.lints.clippy'].some(manifest);
    return {
      root: nearest(sources, ['Cargo.lock'], own) ?? own,
      install: 'cargo fetch',
      fetch: 'cargo fetch',
      gates: {
        build: `cargo build${everything}`,
        test: `cargo test${everything} --no-fail-fast`,
        lint: hasClippy ? `cargo clippy${everything}` : undefined,
      },
      runtime: ['cargo'],
    };
  },

  environment({ packages, builds, isOnline }) {
    const home = join(packages, 'cargo');
    if (isOnline) linkUserSettings(home);
    return { CARGO_HOME: home, CARGO_TARGET_DIR: join(builds, 'cargo'), CARGO_NET_OFFLINE: String(!isOnline) };
  },
};

/** Cargo keeps its cache and its registries' settings in one folder, so intray's own links to the user's settings. */
function linkUserSettings(home: string): void {
  for (const name of ['config.toml', 'credentials.toml']) {
    const theirs = join(userCargoHome(), name);
    if (statOf(theirs)) tolerating(['EEXIST'], () => symlinkSync(theirs, join(makeFolder(home), name)));
  }
}
