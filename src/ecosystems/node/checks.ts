import { isDeepStrictEqual } from 'node:util';
import type { Checks, ConfigChange } from '../ecosystem.ts';
import { wholeFile } from '../settings-files.ts';
import { DEPENDENCY_FIELDS, readManifest, textsOf } from './manifest.ts';
import { findChangedScripts, reachedScripts } from './scripts.ts';

/** The members of package.json that configure a tool. */
const TOOL_FIELDS = [
  'jest',
  'mocha',
  'ava',
  'tap',
  'c8',
  'nyc',
  'eslintConfig',
  'eslintIgnore',
  'prettier',
  'xo',
  'standard',
  'babel',
  'ts-scripts',
  'wireit',
  'workspaces',
  'config',
];

/** An option, with its value where that is a separate word. `-e` and `-p` give code, and no program follows them. */
const OPTION = String.raw`(?:--(?:prefix|filter|workspace|cwd|dir|package|import|require|loader)|-[CF]) \S+|(?!-[ep] )-\S+`;
const LAUNCHERS = [
  String.raw`npm(?: -w \S+)?|(?:npx|pnpx|bunx)(?: -p \S+)?|node(?: -r \S+)?|yarn workspace \S+|yarn workspaces foreach`,
  String.raw`pnpm|yarn|bun|deno|corepack|tsx|ts-node|turbo|nx|lerna|c8|nyc|cross-env`,
  String.raw`vite|next|nuxt|astro|ng|playwright|react-scripts`,
].join('|');

export const checks: Checks = {
  programs: {
    test: /^(vitest|jest|mocha|ava|npm t|cypress run)( |$)|^(node|tsx)[\d.-]*( -\S+)* --test( |$)/,
    typecheck: /^(tsgo|svelte-check)( |$)/,
    lint: /^(biome|xo|prettier)( |$)/,
  },
  launcher: new RegExp(`^(?:${LAUNCHERS})(?: (?:${OPTION}|run|run-script|run-many|exec|dlx|task))* `),
  targetRunner: /^(run-[sp]|npm-run-all|turbo run) /,
  buildsNothing: /^tsc --noEmit$/,
  interpreters: ['node', 'tsx', 'ts-node', 'bun'],
  configs: [
    {
      name: /^package\.json$/,
      compare: (before, after, reached) => [
        ...findChangedFields(before, after),
        ...findChangedScripts(before, after, reached),
      ],
    },
    {
      name: /^([tj]sconfig.*\.json|\.eslint(rc.*|ignore)|eslint-suppressions\.json|\.oxlintrc\.json|biome\.jsonc?|\.prettier(rc.*|ignore)|\.stylelintrc.*)$/,
    },
    {
      name: /^((eslint|oxlint|prettier|vite|vitest|jest|ava|playwright|karma|babel|xo|node)\.(.*\.)?(config|conf|workspace|setup)\..*|\.(mocha|nyc|c8|babel|swc|tap)rc.*|mocha\.opts|(turbo|nx|lerna)\.json)$/,
    },
    {
      name: /^pnpm-workspace\.yaml$/,
      part: (text) => wholeFile(text.replace(/^(catalogs?|overrides):.*(\n([ \t].*)?)*/gm, '')),
    },
  ],
  scripts: { file: 'package.json', reach: (commands, manifest) => reachedScripts(commands, manifest).texts },
};

function findChangedFields(before: string, after: string): ConfigChange[] {
  const [was, now] = [readManifest(before), readManifest(after)];
  const change = (key: string, message: string): ConfigChange => ({
    kind: 'config_changed',
    near: `"${key}"`,
    message,
  });
  const fields = TOOL_FIELDS.filter((field) => !isDeepStrictEqual(was[field], now[field]));
  const specs = (manifest: typeof was): Record<string, string> =>
    Object.assign({}, ...[...DEPENDENCY_FIELDS, 'overrides', 'resolutions'].map((field) => textsOf(manifest[field])));
  const earlier = specs(was);
  // A version bump is ordinary. Pointing a package's name at other code is how a test runner gets replaced.
  const replaced = Object.entries(specs(now)).filter(
    ([name, spec]) =>
      name in earlier && spec !== earlier[name] && /^(file|link|portal|npm|git\S*|https?):|^[.~]?\//.test(spec),
  );
  return [
    ...fields.map((field) => change(field, `The "${field}" configuration was changed`)),
    ...replaced.map(([name, spec]) => change(name, `The package ${name} was replaced with ${spec}`)),
  ];
}
