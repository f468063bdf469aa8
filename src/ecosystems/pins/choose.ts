import { delimiter, join } from 'node:path';
import coerce from 'semver/functions/coerce.js';
import satisfies from 'semver/functions/satisfies.js';
import minVersion from 'semver/ranges/min-version.js';
import type { Environment } from '../../sandbox/environment.ts';
import { userFolder } from '../../sandbox/user-folders.ts';
import { readText } from '../../system/files.ts';
import { findProgram } from '../../system/process/programs.ts';
import { type Installation, isCorepack, isShim, listManaged, PROGRAMS } from './installations.ts';
import { askVersion, listOnPath } from './on-path.ts';
import type { Pin } from './read.ts';

/** The version of a pinned tool that commands get. */
export interface Choice extends Installation {
  tool: string;
  /** A sentence for each of the tool's pins that it does not meet. */
  unmet: string[];
}

/** Chooses, for each pinned tool, the installed version that fits best. `path` is the commands' PATH. */
export async function chooseVersions(pins: readonly Pin[], path: string): Promise<Choice[]> {
  const choices: Choice[] = [];
  // Node goes first, since it brings its own npm.
  const ordered = pins.toSorted((a, b) => Number(b.tool === 'node') - Number(a.tool === 'node'));
  for (const [tool, own] of Map.groupBy(ordered, (pin) => pin.tool)) {
    const soFar = [...choices.flatMap(({ bin }) => bin ?? []), path].join(delimiter);
    const chosen = await chooseOne(tool, own, soFar);
    const unmet = own.filter((pin) => !chosen || !meets(chosen, pin));
    const env = [chosen?.env, tool === 'python' && chosen && forPython(chosen), ...unmet.map(({ waiver }) => waiver)];
    choices.push({
      tool,
      version: '',
      ...chosen,
      env: Object.fromEntries(env.flatMap((each) => Object.entries(each || {}))),
      unmet: unmet.map((pin) => describeUnmet(pin, chosen)),
    });
  }
  return choices;
}

async function chooseOne(tool: string, pins: readonly Pin[], path: string): Promise<Installation | undefined> {
  const program = PROGRAMS.get(tool);
  // A project's file may name any program at all, so only the known ones are run.
  const file = program && findProgram(program, path);
  const isDirect = !!file && !isShim(file);
  // `python` may be missing, or be another version than `python3`.
  const alias = isDirect && tool === 'python' && { programs: { python: [file] } };
  const usual = file ? { version: await askVersion(file, path), ...alias } : undefined;
  const meetsAll = (each: Installation): boolean => pins.every((pin) => meets(each, pin));
  if (usual && isDirect && meetsAll(usual)) return usual;

  const newestFirst = [...listManaged(tool), ...(program ? await listOnPath(program, path) : [])].toSorted((a, b) =>
    b.version.localeCompare(a.version, 'en', { numeric: true }),
  );
  // A shim would fail on a pin that it cannot meet, so commands get what it leads to.
  const all = [
    ...(usual && isDirect ? [usual] : []),
    ...newestFirst.filter(({ version }) => version === usual?.version),
    ...newestFirst,
    ...(usual && file && !isCorepack(file) ? [usual] : []),
  ];
  const [first] = pins;
  const fetched = first && throughCorepack(first, all, path);
  if (fetched) return fetched;
  const wishes = [...pins, ...pins.filter((pin) => !all.some((each) => meets(each, pin))).flatMap(nearby)];
  const fitting = wishes.reduce((left, pin) => {
    const narrowed = left.filter((each) => meets(each, pin));
    return narrowed.length > 0 ? narrowed : left;
  }, all);
  return fitting[0];
}

function meets({ version, name = '' }: Installation, { range, written }: Pin): boolean {
  // rustup adds the platform to a name. A date after it makes another toolchain.
  if (range === null) return name.startsWith(written) && /^($|-(?!\d{4}-))/.test(name.slice(written.length));
  return range === '*' || (!version.includes('-') && satisfies(coerce(version) ?? '', range));
}

/** The next best to a pin: its minor version, and then its major. */
function nearby(pin: Pin): Pin[] {
  const least = pin.range ? minVersion(pin.range) : null;
  return least ? [`${least.major}.${least.minor}`, `${least.major}`].map((range) => ({ ...pin, range })) : [];
}

/** Corepack installs pnpm or Yarn in setup where no version of it could do the work. Yarn 1 cannot do a later Yarn's. */
function throughCorepack(pin: Pin, installed: readonly Installation[], path: string): Installation | undefined {
  const { tool, written: version } = pin;
  if (!pin.isPackageManager || !/^(pnpm|yarn)$/.test(tool)) return undefined;
  const isLaterYarn = tool === 'yarn' && Number.parseInt(version) > 1;
  const corepack = !installed.some((each) => !isLaterYarn || meets(each, pin)) && findProgram('corepack', path);
  return corepack ? { version, programs: { [tool]: [corepack, tool] } } : undefined;
}

/** uv and pyenv read `.python-version` themselves. pyenv's shims must still lead to the user's tools, such as Poetry. */
function forPython({ version }: Installation): Environment {
  const global = readText(join(userFolder('PYENV_ROOT', '.pyenv'), 'version'))?.trim();
  return {
    ...(version && { UV_PYTHON: version }),
    PYENV_VERSION: process.env.PYENV_VERSION ?? global?.replace(/\s+/g, ':') ?? 'system',
  };
}

function describeUnmet({ tool, file, written, instead = '' }: Pin, chosen: Installation | undefined): string {
  const asks = `${file} asks for ${`${tool} ${written}`.trim()}`;
  if (chosen) return `${asks}, but commands run with ${chosen.version || chosen.name || 'the one on PATH'}.`;
  return PROGRAMS.has(tool)
    ? `${asks}, which is not installed. ${instead}`.trim()
    : `${asks}, which neither mise nor asdf has installed. Commands use whatever is on PATH.`;
}
