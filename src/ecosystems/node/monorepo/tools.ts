import { posix } from 'node:path';
import { isObject } from '../../../protocol/reading/lenient.ts';
import { findJson } from '../../../protocol/reading/model-text.ts';
import { memberOf, stringsIn } from '../../monorepo.ts';
import { ancestors, pathsIn } from '../../sources.ts';
import { manifestAt } from '../manifest.ts';
import { type Arguments, type Context, type Options, sortArguments } from './call.ts';
import type { Package } from './members.ts';

/** The files that may set a threshold of coverage. */
export const RUNNER_CONFIG = /^((jest|vite|vitest|c8|nyc)\.config\.\w+|\.(c8|nyc)rc(\.\w+)?|package\.json)$/;
/** Tools load such a package by a part of its name, as with `extends: "custom"` for eslint-config-custom. */
const TOOLING = /eslint|prettier|biome|jest|vitest|mocha|babel|tsconfig/;
const MAY_BE_TEST = /\.[cm]?[jt]sx?$|[._-](test|spec)\.\w+$/;
const MOST_PATHS = 100;

/** What one tool is to look at. Paths count from the workspace's root. */
interface Scope {
  checked: string[];
  /** The packages that the change cannot reach. */
  spared: string[];
  /** The files that are in no package. */
  outside: string[];
  /** The text of the root's `RUNNER_CONFIG` files. */
  config: string;
  context: Context;
}

/** A program that checks every package in one run. */
interface Tool extends Options {
  /** Its arguments for only this scope. */
  only(given: Arguments, scope: Scope): string[] | undefined;
}

const TOOLS: Record<string, Tool> = {
  jest: {
    flags:
      /^(-i|--(ci|silent|verbose|colors?|coverage|no-coverage|runInBand|forceExit|detectOpenHandles|no-cache|passWithNoTests))$/,
    valued: /^(-w|--(maxWorkers|testTimeout|env))$/,
    only({ positional, kept }, scope) {
      // Only a threshold for each file, in a project for each package, means the same for a part as for the whole.
      const isPerFile = /\bprojects\b/.test(scope.config) && !/\bglobal\b/.test(scope.config);
      if (positional.length > 0 || (scope.config.includes('coverageThreshold') && !isPerFile)) return undefined;
      const paths = testPaths(scope, '/')?.map((path) => path.replaceAll(/[*+?^$(){}|[\]\\]/g, '.'));
      return paths && [...paths, ...withTestsRequired(kept)];
    },
  },
  vitest: {
    flags: /^--(run|silent|color|no-color|coverage|globals|no-watch|passWithNoTests)$/,
    valued: /^--(reporter|maxWorkers|testTimeout|environment|pool)$/,
    only({ positional, kept }, scope) {
      const hasThreshold =
        /\bthresholds\b/.test(scope.config) && /--coverage|\benabled\b/.test(kept.join() + scope.config);
      if (!/^(run)?$/.test(positional.join(' ')) || hasThreshold) return undefined;
      // With a slash at its end, a project's own folder would match only the tests in its subfolders.
      const paths = testPaths(scope, '');
      return paths && ['run', ...paths, ...withTestsRequired(kept)];
    },
  },
  mocha: {
    flags: /^--(recursive|exit|parallel|colors?|forbid-only|check-leaks)$/,
    valued: /^(-[rRtu]|--(require|reporter|timeout|ui))$/,
    only: ({ positional, kept }, { spared }) => [...positional, ...kept, ...spared.map((it) => `--ignore=${it}/**`)],
  },
  eslint: {
    flags: /^--(cache|quiet|color|no-color|report-unused-disable-directives|no-error-on-unmatched-pattern)$/,
    valued: /^(-[cf]|--(config|format|ext|max-warnings|ignore-path|ignore-pattern|cache-location|cache-strategy))$/,
    // ESLint refuses any other folder or glob if all that it matches is ignored. It counts warnings over all packages.
    only: ({ positional, kept }, { spared }) =>
      positional.every((path) => /^\.\/?$|^(\.\/)?\*\*\//.test(path)) &&
      !/--max-warnings[= ]0*[1-9]/.test(kept.join(' '))
        ? [...positional, ...kept, ...spared.map((it) => `--ignore-pattern=${it}/**`)]
        : undefined,
  },
  prettier: {
    flags: /^(-[clu]|--(check|list-different|cache|ignore-unknown))$/,
    valued: /^--(config|ignore-path|log-level|cache-location|cache-strategy)$/,
    only: ({ positional, kept }, { spared }) =>
      positional.every((path) => /^\.\/?$|^(\.\/)?\*\*\//.test(path))
        ? [...kept, ...positional, ...spared.map((it) => `!${it}/**`)]
        : undefined,
  },
  biome: {
    flags: /^--(error-on-warnings|verbose)$/,
    valued: /^--(diagnostic-level|max-diagnostics|reporter|colors)$/,
    only({ positional, kept }, { checked, outside, context }) {
      if (!/^(check|ci|lint|format)( \.\/?)?$/.test(positional.join(' '))) return undefined;
      // Biome has no option to leave a folder out, so it is given all the rest.
      const holders = new Set(context.members.flatMap(({ folder }) => ancestors(posix.relative(context.root, folder))));
      const rest = new Set(outside.map((path) => ancestors(path).findLast((it) => !holders.has(it)) ?? path));
      const paths = [...checked, ...rest].map((path) => `./${path}`);
      return rest.size > MOST_PATHS
        ? undefined
        : [positional[0] ?? '', ...kept, '--files-ignore-unknown=true', ...paths];
    },
  },
  tsc: {
    flags: /^(-b|--(build|verbose|force|pretty|noEmit))$/,
    only({ positional, kept }, { context }) {
      const projects =
        /^(-b|--build)$/.test(kept[0] ?? '') && positional.length < 2 && projectsOf(context, positional[0]);
      return projects && projects.length > 0 ? [...kept, ...projects] : undefined;
    },
  },
};

export function isTool(name: string): boolean {
  return Object.hasOwn(TOOLS, name);
}

/** The arguments with which a tool of the root's covers the selected packages, and all that is in no package. */
export function narrowTool(name: string, words: string[], context: Context): string[] | undefined {
  const scope = scopeOf(context);
  if (!scope) return undefined;
  if (name === 'c8' || name === 'nyc') {
    const [inner = '', ...rest] = words;
    const narrowed = inner === 'mocha' && !/check-?coverage/i.test(scope.config) && narrowTool(inner, rest, context);
    return narrowed ? [inner, ...narrowed] : undefined;
  }
  const tool = isTool(name) ? TOOLS[name] : undefined;
  const given = tool && sortArguments(words, tool);
  return given && tool.only(given, scope);
}

function scopeOf(context: Context): Scope | undefined {
  const { sources, root, members, selection } = context;
  const checked = members.filter(({ folder }) => selection.checked.has(folder));
  if (!selection.isContained || checked.some(({ name, folder }) => TOOLING.test(name + folder))) return undefined;
  // The root's manifest may configure a tool with a package. Its list of workspaces only names them all.
  const manifest = JSON.stringify({ ...manifestAt(sources, root), workspaces: undefined });
  const isUsed = ({ name, folder }: Package): boolean => {
    const path = posix.relative(root, folder);
    return [`"${name}"`, `${name}/`, `/${path}"`, `${path}/`].some((text) => manifest.includes(text));
  };
  if (checked.some(isUsed)) return undefined;
  const holders = new Set(checked.flatMap(({ folder }) => ancestors(folder)));
  const spared = members.filter(({ folder }) => !holders.has(folder) && !memberOf(checked, folder));
  const outside = pathsIn(sources, root).filter((path) => !memberOf(members, posix.join(root, path)));
  return {
    checked: checked.map(({ folder }) => posix.relative(root, folder)),
    spared: spared.map(({ folder }) => posix.relative(root, folder)),
    outside,
    config: outside
      .flatMap((path) => (RUNNER_CONFIG.test(path) ? sources.text(posix.join(root, path)) : []))
      .join('\n'),
    context,
  };
}

/** A runner matches these anywhere in a path, so a folder such as `test` would bring in every package's tests. */
function testPaths({ checked, outside }: Scope, folderEnd: string): string[] | undefined {
  const files = outside.filter((path) => MAY_BE_TEST.test(path));
  const isPlain = files.length <= MOST_PATHS && !files.some((path) => /^-|:/.test(path));
  return isPlain ? [...checked.map((folder) => folder + folderEnd), ...files] : undefined;
}

/** If the paths match no test, the run must fail. It then fails on the base too, and the whole suite decides. */
function withTestsRequired(kept: string[]): string[] {
  return [...kept.filter((word) => !word.startsWith('--passWithNoTests')), '--passWithNoTests=false'];
}

/** The projects of a solution that are needed. Undefined if it has files of its own, which need them all. */
function projectsOf({ sources, root, members, selection }: Context, given = '.'): string[] | undefined {
  const path = posix.join(root, given, given.endsWith('.json') ? '' : 'tsconfig.json');
  const config = findJson(sources.text(path));
  if (!isObject(config) || !Array.isArray(config.references)) return undefined;
  // Either list may be inherited, and with neither every file is included.
  const lists = [config.files, config.include].filter(Array.isArray);
  if (lists.length < (config.extends ? 2 : 1) || lists.flat().length > 0) return undefined;
  return config.references
    .flatMap((reference) => (isObject(reference) ? stringsIn(reference.path) : []))
    .map((project) => posix.join(posix.dirname(path), project, '.'))
    .filter((project) => {
      const owner = memberOf(members, project);
      return !owner || selection.built.has(owner.folder);
    })
    .map((project) => `./${posix.relative(root, project)}`);
}
