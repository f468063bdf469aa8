import { join } from 'node:path';
import { describeProject } from '../../doctor/init.ts';
import { commandContext } from '../../gates/standalone.ts';
import { loadConfig } from '../../store/config.ts';
import { createHome, findHome } from '../../store/home.ts';
import { findFolder } from '../../store/intake/locate.ts';
import { Fault } from '../../system/errors.ts';
import { statOf, toJson, writeAtomic } from '../../system/files.ts';
import { plural } from '../../system/text.ts';
import { type Common, present, print, tell, toSafeJson } from '../output.ts';
import { stopSignal } from '../signals.ts';

export async function init(options: Common & { repo?: string; print?: boolean }): Promise<void> {
  const folder = findFolder(options.repo ?? '.', '.');
  const path = join(folder, '.intray.json');
  const refuseToReplace = (): void => {
    if (options.print || !statOf(path)) return;
    throw new Fault('invalid_config', `${path} exists already`, 'Remove it first, or see what is found with --print.');
  };
  refuseToReplace();
  const home = createHome(findHome(options.home));
  const found = await describeProject(commandContext(home, loadConfig(home), stopSignal(), tell), folder);
  if (options.print) return print(toSafeJson(found.options));
  // Trying the gates may have taken minutes.
  refuseToReplace();
  writeAtomic(path, toJson(found.options));
  present(options, { path, ...found }, () =>
    [
      `Wrote ${path}, with ${plural(found.options.gates?.length ?? 0, 'gate')}. Edit it as you like, and commit it.`,
      ...found.not_run,
    ].join('\n'),
  );
}
