import { posix } from 'node:path';
import type { Toolchain } from '../../ecosystems/ecosystem.ts';
import { ProjectFile } from '../../protocol/options.ts';
import { readJsonc } from '../../protocol/reading/jsonc.ts';
import { readAs } from '../../protocol/reading/lenient.ts';
import type { Base } from '../../protocol/state.ts';
import { Fault, messageOf } from '../../system/errors.ts';

/** The `.intray.json` at `path`, as it holds for a task in `folder`. `roots` are where that task's packages install. */
export function readProjectFile(
  path: string,
  bytes: string | undefined,
  folder: string,
  roots: Toolchain['root'][],
): Base['project'] {
  const options = parse(path, bytes);
  const home = posix.dirname(path).replace(/^\.$/, '');
  const gates = options.gates?.map((gate) => (typeof gate === 'string' ? { command: gate } : gate));
  // Run in one package, a monorepo's gates would leave out the packages that depend on it.
  if (home === folder || !gates || !(roots.includes(home) || gates.some(({ cwd }) => cwd))) return options;
  return { ...options, gates: gates.map((gate) => ({ ...gate, cwd: fromFolder(folder, home, gate.cwd) })) };
}

function fromFolder(folder: string, home: string, cwd = '.'): string {
  const target = posix.join(home, cwd);
  // One that leaves the repository must still do so, to be refused.
  return /^\.\.(\/|$)/.test(target)
    ? posix.join(posix.relative(`/${folder}`, '/'), target)
    : posix.relative(`/${folder}`, `/${target}`) || '.';
}

function parse(path: string, bytes: string | undefined): Base['project'] {
  try {
    return bytes === undefined ? {} : readAs(ProjectFile, readJsonc(Buffer.from(bytes, 'latin1')));
  } catch (error) {
    throw new Fault('invalid_config', `${path} at the base: ${messageOf(error)}`, 'Mend it and commit.');
  }
}
