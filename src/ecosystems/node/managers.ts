import { findProgram } from '../../system/process/programs.ts';
import { listManaged } from '../pins/installations.ts';

export interface Manager {
  program: string;
  lockfiles: string[];
  frozen: string;
  unlocked: string;
  noScripts: string;
  fetch: string;
  build?: string;
  /** Runs a script in each package of a monorepo that has it. */
  everywhere: (script: string) => string;
}

const npmEverywhere = (script: string): string => `npm run ${script} --workspaces --if-present`;
/**
 * From version 11, a project's script named `rebuild` replaces pnpm's command unless `pm` comes first. Earlier versions
 * have no `pm`, and only the workspace knows which version it runs.
 */
const builtIn = (pnpm: string): string => `${pnpm} $(${pnpm} --version | grep -qE '^([0-9]|10)[.]' || echo pm)`;
/** Preparing a git dependency runs its scripts even where scripts are off. */
const NO_GIT = 'npm_config_git=false';

const MANAGERS: Record<'pnpm' | 'berry' | 'yarn' | 'bun' | 'npm', (program: string) => Manager> = {
  pnpm: (pnpm) => ({
    program: pnpm,
    lockfiles: ['pnpm-lock.yaml'],
    frozen: `${pnpm} install --frozen-lockfile`,
    unlocked: `${pnpm} install --no-lockfile`,
    noScripts: '--ignore-scripts',
    fetch: `${pnpm} install --no-frozen-lockfile --ignore-scripts --ignore-pnpmfile`,
    // The fetch has checked the lockfile against the registry. pnpm 12 would try again here, with no network.
    build: `pnpm_config_trust_lockfile=true ${builtIn(pnpm)} rebuild --recursive --pending`,
    everywhere: (script) => `${pnpm} --recursive --if-present run ${script}`,
  }),
  berry: (yarn) => ({
    program: yarn,
    lockfiles: ['yarn.lock'],
    frozen: `${yarn} install --immutable`,
    unlocked: `${yarn} install --no-immutable`,
    noScripts: '--mode=skip-build',
    fetch: `${yarn} install --no-immutable --mode=skip-build`,
    build: `${yarn} rebuild`,
    everywhere: (script) => `${yarn} workspaces foreach --all --topological run ${script}`,
  }),
  yarn: (yarn) => ({
    program: yarn,
    lockfiles: ['yarn.lock'],
    frozen: `${yarn} install --frozen-lockfile --non-interactive`,
    unlocked: `${yarn} install --no-lockfile --non-interactive`,
    noScripts: '--ignore-scripts',
    fetch: `${yarn} install --ignore-scripts --non-interactive`,
    build: 'npm rebuild',
    everywhere: npmEverywhere,
  }),
  bun: () => ({
    program: 'bun',
    lockfiles: ['bun.lock', 'bun.lockb'],
    frozen: 'bun install --frozen-lockfile --backend=copyfile',
    unlocked: 'bun install --no-save --backend=copyfile',
    noScripts: '--ignore-scripts',
    fetch: 'bun install --ignore-scripts --backend=copyfile',
    everywhere: (script) => `bun run --filter '*' ${script}`,
  }),
  npm: () => ({
    program: 'npm',
    lockfiles: ['package-lock.json', 'npm-shrinkwrap.json'],
    frozen: 'npm ci',
    unlocked: 'npm install --no-package-lock',
    noScripts: '--ignore-scripts',
    fetch: `${NO_GIT} npm install --ignore-scripts`,
    build: 'npm rebuild',
    everywhere: npmEverywhere,
  }),
};

export const LOCKFILES = Object.values(MANAGERS).flatMap((manager) => manager('').lockfiles);

/** The manager that `packageManager` names, or else the one whose lockfile is there. */
export function chooseManager(declared: string, has: (file: string) => boolean): Manager {
  const [named, version = ''] = declared.split('@');
  const names = ['pnpm', 'yarn', 'bun', 'npm'] as const;
  const name =
    names.find((it) => it === named) ??
    names.find((it) => MANAGERS[it]('').lockfiles.some(has)) ??
    (has('pnpm-workspace.yaml') ? 'pnpm' : 'npm');
  const isBerry = name === 'yarn' && (Number.parseInt(version) > 1 || has('.yarnrc.yml'));
  // An installed Yarn 1 hands over to a later one only through the project's own yarnPath.
  const managed = version === '' ? [] : listManaged(name);
  const needsCorepack =
    isBerry && version !== ''
      ? !managed.some((it) => it.version === version.split('+')[0])
      : !findProgram(name) && managed.length === 0;
  const manager = MANAGERS[isBerry ? 'berry' : name](
    needsCorepack && findProgram('corepack') ? `corepack ${name}` : name,
  );
  // Without a workspace file, pnpm takes every package.json below for a member, and would install each.
  return has('pnpm-workspace.yaml') ? manager : { ...manager, build: manager.build?.replace(' --recursive', '') };
}
