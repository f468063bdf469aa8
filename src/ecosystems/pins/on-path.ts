import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { realPathOf, UNREACHABLE } from '../../sandbox/view.ts';
import { tolerating } from '../../system/errors.ts';
import { listFolder } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { absoluteFolders, findProgram } from '../../system/process/programs.ts';
import { rememberRecent } from '../../system/recent.ts';
import { NO_DOWNLOADS } from './environment.ts';
import { type Installation, isShim, rustupToolchains } from './installations.ts';

const recent = rememberRecent<string>(64);

/** Asks a program for its version. It runs outside any project, so that no project's settings or hooks are read. */
export async function askVersion(file: string, path: string): Promise<string> {
  const real = realPathOf(file);
  if (!real) return '';
  if (real === process.execPath) return process.versions.node;
  // What a shim leads to can change while the shim stays the same.
  const age = isShim(file) ? Math.floor(Date.now() / 60_000) : statSync(real).ctimeMs;
  return recent(`${file} ${real} ${age}`, async () => {
    const { exitCode, stdout } = await capture([file, basename(file) === 'go' ? 'version' : '--version'], {
      cwd: '/',
      env: { ...process.env, ...NO_DOWNLOADS, COREPACK_ENABLE_NETWORK: '0', PATH: path },
      timeoutSeconds: 30,
    });
    return (exitCode === 0 && /\d+\.\d+(\.\d+)?(-(nightly|beta))?/.exec(stdout.toString())?.[0]) || '';
  });
}

/** The versions of a program in all the folders of a PATH, shims apart, and for Rust those that rustup's shims lead to. */
export async function listOnPath(program: string, path: string): Promise<Installation[]> {
  const isPython = program === 'python3';
  const names = isPython ? /^python3(\.\d+)?$/ : new RegExp(`^${program}$`);
  const files = [...new Set(absoluteFolders(path))]
    .flatMap((folder) =>
      (tolerating(UNREACHABLE, () => listFolder(folder)) ?? [])
        .filter((name) => names.test(name))
        .flatMap((name) => findProgram(join(folder, name)) ?? []),
    )
    .filter((file) => !isShim(file));
  const found: Installation[] = [];
  for (const file of files) {
    const beside = (name: string): [string, string[]][] =>
      [findProgram(join(file, '..', name)) ?? []].flat().map((other) => [name, [other]]);
    const programs = isPython
      ? { python: [file], python3: [file] }
      : Object.fromEntries([program, ...(COMPANIONS.get(program) ?? [])].flatMap(beside));
    found.push({ version: await askVersion(file, path), programs });
  }
  for (const root of program === 'rustc' ? rustupToolchains() : []) {
    const name = basename(root);
    found.push({ version: await askVersion(join(root, 'bin/rustc'), path), name, env: { RUSTUP_TOOLCHAIN: name } });
  }
  return found.filter(({ version }) => version);
}

const COMPANIONS = new Map([
  ['node', ['npm', 'npx']],
  ['go', ['gofmt']],
  ['rustc', ['cargo', 'rustdoc']],
]);
