import { posix } from 'node:path';
import { shellQuote } from '../../system/text.ts';
import type { Toolchain } from '../ecosystem.ts';
import { extrasForChecks, forChecks, listRequirements, nameOf, type Pyproject } from './requirements.ts';
import { withVersion } from './tool-versions.ts';

export type Installer = Pick<Toolchain, 'install' | 'fetch' | 'packages'>;

/** What a project asks to have installed. */
export interface Needs {
  pyproject: Pyproject;
  /** The text of one of its files. */
  text: (name: string) => string;
  requirementFiles: string[];
  /** The programs of its gates. */
  tools: string[];
  /** The lockfile's path from the project, and its text. */
  lock?: { path: string; text: string };
  /** It asks for some version of Python, which the tools on PATH may not run under. */
  isPinned: boolean;
}

/** `-I` keeps a `venv.py` or `pip.py` in the project from running in place of the real one. */
const VENV = 'python3 -I -m venv .venv';
const KEEP_VENV = `{ test -x .venv/bin/python || ${VENV}; }`;
const PIP = '.venv/bin/python -I -m pip';

/** Prints `name==version` for each package of a uv.lock or poetry.lock that is there in one version only. */
const LOCKED = `awk -F'"' '/^name = /{n=$2} /^version = "/{c[n]++;v[n]=$2} END{for(n in c)if(c[n]==1)print n"=="v[n]}'`;

/** `member` is the way from the lockfile's folder to the project, whose own groups and extras are the ones meant. */
export function withUv(needs: Needs, member: string): Installer {
  const { pyproject } = needs;
  const wanted = options('--extra', extrasForChecks(pyproject)) + options('--group', groupsOf(pyproject));
  // A workspace's members are installed only if the root depends on them, or if they are asked for.
  const members = member ? ` --project ${shellQuote(member)}` : pyproject('tool.uv.workspace') ? ' --all-packages' : '';
  // Building a source distribution runs its code, so a changed manifest gets wheels only.
  return {
    install: `uv sync --frozen${members}${wanted}${andTools('uv pip', needs)}`,
    packages: { names: listRequirements(pyproject).map(nameOf), remove: 'uv pip uninstall' },
    fetch: `uv sync --no-build --no-install-workspace --inexact${members}${wanted}`,
  };
}

export function withPoetry(needs: Needs): Installer {
  const { pyproject } = needs;
  const groups = [...new Set([...forChecks(pyproject, 'tool.poetry.group'), ...groupsOf(pyproject)])];
  const optional = groups.filter((name) => pyproject(`tool.poetry.group.${name}.optional`));
  const wanted = options('--with', optional) + options('--extras', extrasForChecks(pyproject));
  // Left to itself, Poetry may make the virtualenv with the Python that it runs under.
  const enter = 'export VIRTUAL_ENV="$PWD/.venv"';
  // Poetry has no switch against building a package to learn its needs, but it cannot without a virtualenv to build in.
  const noBuilds = 'VIRTUALENV_CREATOR=none POETRY_INSTALLER_ONLY_BINARY=:all:';
  // Poetry 1 upgrades everything unless it is told not to, with an option that Poetry 2 refuses.
  const relock = 'poetry lock $(poetry lock --help | grep -o -m1 -e --no-update)';
  const explain = `{ status=$?; echo 'Poetry may build nothing here, so a new dependency needs a wheel.'; exit $status; }`;
  return {
    install: `${VENV} && ${enter} && poetry install${wanted}${andTools(PIP, needs)}`,
    packages: { names: listRequirements(pyproject).map(nameOf).filter(Boolean), remove: `${PIP} uninstall --yes` },
    fetch: `${KEEP_VENV} && ${enter} ${noBuilds} && ${relock} && poetry install --no-root --no-directory${wanted} || ${explain}`,
  };
}

/** A project that declares neither dependencies nor a Python gets no virtualenv, and is checked with the tools on PATH. */
export function withPip(needs: Needs): Installer {
  const { pyproject, text, requirementFiles, tools, lock, isPinned } = needs;
  const setupFiles = `${text('setup.py')}\n${text('setup.cfg')}`;
  const [listed, extras] = [listRequirements(pyproject), extrasForChecks(pyproject, setupFiles)];
  const hasDependencies =
    listed.length + extras.length > 0 ||
    /install_requires\s*=\s*(?!\[\s*\])\S/.test(setupFiles) ||
    [pyproject('project.dynamic')].flat().includes('dependencies');
  if (!hasDependencies && requirementFiles.length === 0 && !(isPinned && tools.length > 0)) return {};

  // pip would run the project's own build backend to learn its needs, so a changed manifest is read as text.
  const fromIndex = [...listed, ...listedInSetup(text), ...requirementFiles.flatMap((file) => linesOf(text, file))]
    .map((line) => line.replace(/\s(#|--hash).*|\\\s*$/g, '').trim())
    .filter(isFromIndex);
  const unlisted = unlistedTools(needs, fromIndex);
  const files = requirementFiles.flatMap((file) => ['-r', file]);
  const isItselfWanted = (hasDependencies || pyproject('project.name')) && isPackage(pyproject, text);
  const rest = [
    ...(isItselfWanted ? ['-e', extras.length > 0 ? `.[${extras.join(',')}]` : '.'] : []),
    ...listed.filter((requirement) => !requirement.startsWith('-')),
    ...unlisted,
  ];
  // One hash makes pip demand one for everything in the same command.
  const batches = requirementFiles.some((file) => text(file).includes('--hash'))
    ? [files, rest]
    : [[...files, ...rest]];
  const pip = (args: string[]): string => `${PIP} install ${args.map(shellQuote).join(' ')}`;
  return {
    install: [
      VENV,
      ...(lock ? [`${LOCKED} ${shellQuote(lock.path)} > .venv/locked.txt`] : []),
      ...batches
        .filter((args) => args.length > 0)
        .map((args) => pip(lock ? ['-c', '.venv/locked.txt', ...args] : args)),
    ].join(' && '),
    packages: { names: fromIndex.map(nameOf), remove: `${PIP} uninstall --yes` },
    fetch: `${KEEP_VENV} && ${pip(['--only-binary=:all:', 'pip', ...fromIndex, ...unlisted])}`,
  };
}

/** The requirements that setup.py and setup.cfg spell out. */
export function listedInSetup(text: Needs['text']): string[] {
  const list = /install_requires\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/.exec(text('setup.py'))?.[1] ?? '';
  return [
    ...[...list.matchAll(/(["'])(.*?)\1/g)].map(([, , requirement = '']) => requirement),
    ...(/^install_requires *=(.*(?:\n[ \t].*)*)/m.exec(text('setup.cfg').replaceAll('\r', ''))?.[1]?.split('\n') ?? []),
  ];
}

/** An application lists its needs as a package does, but there is nothing of it to build. */
function isPackage(pyproject: Pyproject, text: Needs['text']): boolean {
  if (['tool.poetry.package-mode', 'tool.uv.package'].some((name) => pyproject(name) === false)) return false;
  // Poetry's first backend cannot make an editable install. The project is on PYTHONPATH all the same.
  if (pyproject('build-system.build-backend') === 'poetry.masonry.api') return false;
  const signs = ['build-system', 'tool.setuptools', 'project.scripts', 'project.entry-points', 'project.dynamic'];
  return signs.some(pyproject) || text('setup.py') !== '' || /^\[options/m.test(text('setup.cfg'));
}

/** The lines of a requirements file, with those of the files that it includes. */
function linesOf(text: Needs['text'], file: string, above: string[] = []): string[] {
  if (above.includes(file)) return [];
  return text(file)
    .split(/\r?\n/)
    .flatMap((line) => {
      const included = /^\s*(?:-r|--requirement)[ =]*(\S+)/.exec(line)?.[1];
      return included ? linesOf(text, posix.join(posix.dirname(file), included), [...above, file]) : line;
    });
}

/** Adds the gates' programs that the project leaves to pre-commit or the like. */
function andTools(pip: string, needs: Needs): string {
  const missing = unlistedTools(needs, listRequirements(needs.pyproject));
  return missing.length > 0 ? ` && ${pip} install ${missing.join(' ')}` : '';
}

function unlistedTools({ tools, lock, text }: Needs, listed: string[]): string[] {
  return tools
    .filter((tool) => !listed.map(nameOf).includes(tool))
    .map((tool) => withVersion(tool, lock?.text ?? '', text('.pre-commit-config.yaml')));
}

/** A name with its versions, as opposed to an option, a path, an archive or a URL. */
function isFromIndex(requirement: string): boolean {
  return /^[a-z\d][\w.[\],-]*\s*([<>=!~;(][^@/]*)?$/i.test(requirement) && !/\.(zip|tar|gz|tgz)\b/.test(requirement);
}

function groupsOf(pyproject: Pyproject): string[] {
  return forChecks(pyproject, 'dependency-groups');
}

function options(option: string, values: string[]): string {
  return values.map((value) => ` ${option} ${value}`).join('');
}
