import type { Install } from '../ecosystem.ts';

export const install: Install = {
  manifests: /(^|\/)Cargo\.toml$/,
  lockfiles: /(^|\/)Cargo\.lock$/,
  installerConfig: /(^|\/)(\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?)$/,
  configFolder: '.cargo',
};
