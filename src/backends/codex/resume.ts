import { setting } from '../../sandbox/codex/profile.ts';
import { codexHome } from '../../sandbox/user-folders.ts';
import { Fault } from '../../system/errors.ts';
import type { Resumption } from '../backend.ts';
import { findRecords } from './threads.ts';

/** The user is at the terminal, so Codex runs under their own config, and not under a task's. */
export function resumeCommand(
  codex: string,
  { thread, folder, changed }: Resumption,
  model: string | undefined,
  effort: string,
): string[] {
  if (findRecords(thread).size === 0) {
    const message = `Codex has no record of the thread in ${codexHome()}. It has expired, or ran on another machine`;
    throw new Fault('thread_lost', message, 'Leave out --resume.');
  }
  // Codex trusts a worktree as it trusts its repository, and starts the servers and hooks that a trusted project names.
  const config = changed.find((path) => /(^|\/)\.codex(\/|$)/i.test(path));
  if (config) {
    const cure = `Read it, then run in the checkout: codex resume -s workspace-write -C . ${thread}`;
    throw new Fault('usage', `The work changes ${config}, which Codex would obey outside its sandbox`, cure);
  }
  return [
    codex,
    'resume',
    // The thread names intray's own sandbox profile, which an interactive Codex does not know.
    '--sandbox=workspace-write',
    // A background server would keep the thread open, and so keep a later retry out of it.
    '--no-daemon',
    `--cd=${folder}`,
    ...(model ? [`--model=${model}`] : []),
    ...setting('model_reasoning_effort', effort),
    thread,
  ];
}
