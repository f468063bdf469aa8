import type { Checks } from '../ecosystem.ts';
import { partOfToml } from '../settings-files.ts';

const CARGO_CHECKS = [
  'lints',
  'profile.test',
  'profile.dev',
  'package.autotests',
  'workspace.lints',
  'workspace.default-members',
  ...['lib', 'bin', 'test'].flatMap((target) => ['test', 'doctest', 'harness'].map((key) => `${target}.${key}`)),
];

export const checks: Checks = {
  programs: { test: /^nextest( |$)/, lint: /^clippy( |$)/ },
  launcher: /^cargo( [+-]\S+)* /,
  configs: [{ name: /^\.?clippy\.toml$/ }, { name: /^Cargo\.toml$/, part: (text) => partOfToml(text, CARGO_CHECKS) }],
};
