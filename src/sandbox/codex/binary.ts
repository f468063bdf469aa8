import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Fault, tolerating } from '../../system/errors.ts';
import { listFolder, statOf } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { findProgram } from '../../system/process/programs.ts';
import type { Environment } from '../environment.ts';

/** The Codex binary that `codex_bin` means. */
export function findCodex(name: string): string {
  const program = findProgram(name);
  if (!program) {
    const cure = 'Install it with `npm install -g @openai/codex`, or set codex_bin in intray.config.json.';
    throw new Fault('missing_cli', `The Codex CLI ("${name}") was not found`, cure);
  }
  return nativeBinaryOf(realpathSync.native(program)) ?? program;
}

/** The folder of Codex's own files. Where `codex` is a shim or a script, Codex is asked: its `apply_patch` is a link to it. */
export async function findCodexFolder(codex: string, env: Environment): Promise<string> {
  const packageOf = (binary: string): string | undefined =>
    [dirname(dirname(binary))].find((folder) => statOf(join(folder, 'codex-resources')));
  const given = realpathSync.native(codex);
  const known = packageOf(given);
  if (known) return known;
  const asked = ['sandbox', '--', '/bin/sh', '-c', 'readlink "$(command -v apply_patch)"'];
  const { stdout } = await capture([codex, ...asked], { cwd: env.TMPDIR, env, timeoutSeconds: 60 });
  const binary = stdout.toString().trim() || given;
  return packageOf(binary) ?? binary;
}

/** npm installs a Node launcher, which adds 55 ms and 41 MB to each run, and leaves Codex running if it is killed. */
function nativeBinaryOf(launcher: string): string | undefined {
  if (!launcher.endsWith('/@openai/codex/bin/codex.js')) return undefined;
  const manifest = `@openai/codex-${process.platform}-${process.arch}/package.json`;
  const found = tolerating(['MODULE_NOT_FOUND'], () => createRequire(launcher).resolve(manifest));
  if (!found) return undefined;
  const vendor = join(dirname(found), 'vendor');
  return listFolder(vendor)
    .map((target) => findProgram(join(vendor, target, 'bin', 'codex')))
    .find(Boolean);
}
