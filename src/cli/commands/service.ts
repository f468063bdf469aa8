import { dirname } from 'node:path';
import { manager } from '../../service/manager.ts';
import { saveNetworkSecrets } from '../../service/network.ts';
import { type Part, secretsPath, serviceFor, serviceName } from '../../service/service.ts';
import { createHome, findHome } from '../../store/home.ts';
import { makeFolder, remove, statOf, writeAtomic } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { findProgram } from '../../system/process/programs.ts';
import { oneLine, shellQuote } from '../../system/text.ts';
import { type Common, present, warn } from '../output.ts';

export async function service(
  options: Common & { as?: Part },
  action: 'install' | 'uninstall' | 'print',
): Promise<void> {
  const home = findHome(options.home);
  const name = serviceName(home);
  const path = manager.path(name);
  const text = manager.write(name, serviceFor(home, options.as ?? 'agent'));
  if (action === 'print') return present(options, { name, path, text }, () => text.trimEnd());

  const wasInstalled = statOf(path) !== undefined;
  const isStopped = !wasInstalled || (await runAll(manager.stop(name), { quietly: action === 'install' }));
  if (action === 'uninstall') {
    remove(path);
    return present(options, { name, path, removed: wasInstalled, stopped: isStopped }, () =>
      wasInstalled ? `Removed ${path}` : 'No service is installed for this home.',
    );
  }
  createHome(home);
  makeFolder(dirname(path));
  writeAtomic(path, text);
  const hidden = saveNetworkSecrets(secretsPath());
  const started = await runAll(manager.start(name));
  const lines = [
    `Wrote ${path}${started ? ', and started it' : ''}.`,
    manager.advice,
    `The file holds no secret. Put ${options.as ? 'INTRAY_FLEET=URL, and any other' : 'any'} that it needs in ${secretsPath()}.`,
    ...hidden.map((variable) => `${variable} holds a login, so it was put there, readable by you alone.`),
  ];
  present(options, { name, path, started }, () => lines.join('\n'));
  if (!started) process.exitCode = 1;
}

async function runAll(commands: string[][], { quietly = false } = {}): Promise<boolean> {
  for (const [index, argv] of commands.entries()) {
    const result = findProgram(argv[0] ?? '')
      ? await capture(argv, { timeoutSeconds: 90 })
      : { exitCode: 127, stderr: 'not found' };
    if (result.exitCode === 0) continue;
    const left = commands.slice(index).map((rest) => `  ${rest.map(shellQuote).join(' ')}`);
    if (!quietly) warn([`${argv[0]}: ${oneLine(result.stderr)}`, 'These are left to run:', ...left].join('\n'));
    return false;
  }
  return true;
}
