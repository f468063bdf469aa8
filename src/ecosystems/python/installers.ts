import { shellQuote } from '../../system/text.ts';
import type { Toolchain } from '../ecosystem.ts';
import { readToml } from '../settings-files.ts';

export type Installer = Pick<Toolchain, 'install' | 'fetch' | 'packages'>;
type Pyproject = ReturnType<typeof readToml>;

const DEV_GROUPS = ['dev', 'test', 'tests', 'testing'];
const [EXTRAS, GROUPS] = ['project.optional-dependencies', 'dependency-groups'];

export function withUv(text: (name: string) => string): Installer {
  const pyproject = readToml(text('pyproject.toml'));
  const extras = devGroups(pyproject, EXTRAS).map((extra) => ` --extra ${extra}`);
  const groups = devGroups(pyproject, GROUPS).map((group) => ` --group ${group}`);
  const wanted = [...extras, ...groups].join('');
  // Building a source distribution runs its code, so a changed manifest gets wheels only.
  return {
    install: `uv sync --frozen${wanted}`,
    packages: { names: namesOf(listedIn(pyproject)), remove: 'uv pip uninstall' },
    fetch: `uv sync --no-build --no-install-workspace --inexact${wanted}`,
  };
}

/** A project that declares no dependencies gets no virtualenv, and is checked with the tools on PATH. */
export function withPip(text: (name: string) => string, requirements: string[], tools: string[]): Installer {
  const pyproject = readToml(text('pyproject.toml'));
  const extras = devGroups(pyproject, EXTRAS);
  const isPackage =
    extras.length > 0 ||
    stringsIn(pyproject('project.dependencies')).length > 0 ||
    pyproject('tool.poetry.dependencies') !== undefined ||
    /install_requires\s*=\s*(?!\[\s*\])\S/.test(text('setup.py') + text('setup.cfg'));
  if (!isPackage && requirements.length === 0) return {};
  const files = requirements.map((file) => `-r ${shellQuote(file)}`);
  const itself = isPackage ? ['-e', shellQuote(extras.length > 0 ? `.[${extras.join(',')}]` : '.')] : [];
  const pip = (...args: string[]): string =>
    `python3 -m venv .venv && .venv/bin/python -m pip install ${[...args, ...tools].join(' ')}`;
  // pip would run the project's own build backend to learn its needs, so a changed manifest is read as text.
  const fromIndex = [...listedIn(pyproject), ...requirements.flatMap((file) => text(file).split('\n'))]
    .map((line) => line.replace(/\s(#|--hash).*|\\\s*$/g, '').trim())
    .filter(isFromIndex);
  return {
    install: pip(...files, ...itself),
    packages: { names: namesOf(fromIndex), remove: '.venv/bin/python -m pip uninstall --yes' },
    fetch: pip('--only-binary=:all:', 'pip', ...fromIndex.map(shellQuote)),
  };
}

/** A name with its versions, as opposed to an option, a path, an archive or a URL. */
function isFromIndex(requirement: string): boolean {
  return /^[a-z\d][\w.[\],-]*\s*([<>=!~;(][^@/]*)?$/i.test(requirement) && !/\.(zip|tar|gz|tgz)\b/.test(requirement);
}

/** The requirements in the project's dependencies and its development groups. */
function listedIn(pyproject: Pyproject): string[] {
  const groups = [EXTRAS, GROUPS].flatMap((table) => DEV_GROUPS.map((group) => `${table}.${group}`));
  return ['project.dependencies', ...groups].flatMap((name) => stringsIn(pyproject(name)));
}

function devGroups(pyproject: Pyproject, table: string): string[] {
  return DEV_GROUPS.filter((group) => pyproject(`${table}.${group}`));
}

function namesOf(requirements: string[]): string[] {
  return requirements.flatMap((requirement) => /^\w[\w.-]*/.exec(requirement)?.[0].toLowerCase() ?? []);
}

function stringsIn(list: unknown): string[] {
  return [list].flat().filter((item) => typeof item === 'string');
}
