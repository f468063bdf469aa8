import { type Check, checking, ok } from '../../doctor/check.ts';
import { examine } from '../../doctor/doctor.ts';
import { commandContext } from '../../gates/standalone.ts';
import { loadConfig, readConfig } from '../../store/config.ts';
import { createHome, findHome } from '../../store/home.ts';
import { ensureIndexes } from '../../store/indexes/open-tasks.ts';
import { expandPath, statOf } from '../../system/files.ts';
import { paint } from '../../system/terminal.ts';
import { oneLine, plain, plural } from '../../system/text.ts';
import { type Common, present, tell } from '../output.ts';
import { stopSignal } from '../signals.ts';

export async function doctor(options: Common & { repo?: string[] }): Promise<void> {
  const home = createHome(findHome(options.home));
  await ensureIndexes(home);
  let config = readConfig(home, {});
  const configured = await checking('config', () => {
    config = loadConfig(home);
    return ok('config', statOf(home.config) ? home.config : 'None, so the defaults apply');
  });
  const checks = [
    ...configured,
    ...(await examine(
      commandContext(home, config, stopSignal(), tell),
      (options.repo ?? []).map((repo) => expandPath(repo, '.')),
    )),
  ];
  const failures = checks.filter(({ status }) => status === 'fail').length;
  const conclusion = failures > 0 ? `${plural(failures, 'problem')} would spoil the night.` : 'Ready for the night.';
  present(options, { ready: failures === 0, checks }, () => `${checks.map(describe).join('\n')}\n\n${conclusion}`);
  if (failures > 0) process.exitCode = 1;
}

function describe({ name, status, detail, cure }: Check): string {
  const mark = paint(status === 'ok' ? 'green' : status === 'warn' ? 'yellow' : 'red', status.padEnd(4));
  const label = `${name.startsWith(' ') ? '  ' : ''}${oneLine(name)}`.padEnd(8);
  return `${mark}  ${label} ${plain([detail, cure].filter(Boolean).join('\n')).replaceAll('\n', `\n${' '.repeat(15)}`)}`;
}
