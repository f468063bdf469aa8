import { spawnSync } from 'node:child_process';
import { findHome } from '../../client/home.ts';
import { findResumeCommand, openTask } from '../../client/open.ts';
import { Fault } from '../../system/errors.ts';
import { plain } from '../../system/text.ts';
import { type Common, present, tell, warn } from '../output.ts';
import { stopSignal } from '../signals.ts';

export async function open(options: Common & { resume?: boolean }, id: string): Promise<void> {
  const home = findHome(options.home);
  if (options.resume && !(process.stdin.isTTY && process.stdout.isTTY)) {
    throw new Fault('usage', '--resume starts a conversation, so it needs a terminal');
  }
  const commandIn = options.resume ? await findResumeCommand(home, id) : undefined;
  const opened = await openTask(home, id, stopSignal(), tell);
  for (const warning of opened.warnings) warn(plain(warning));
  present(options, opened, () => opened.path);
  if (!commandIn) return;
  const [program = '', ...args] = commandIn(opened.path);
  const { status, error } = spawnSync(program, args, { cwd: opened.path, stdio: 'inherit' });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
