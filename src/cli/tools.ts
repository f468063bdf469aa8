import type { Tools } from '../gates/borrow.ts';
import type { Config } from '../protocol/config.ts';
import type { Home } from '../queue/home.ts';
import { Sandbox } from '../sandbox/sandbox.ts';
import { oneLine } from '../system/text.ts';
import { warn } from './output.ts';

export function toolsFor(home: Home, config: Config, signal: AbortSignal): Tools {
  const say = (words: string): void => (process.stderr.isTTY ? warn(oneLine(words)) : undefined);
  return { home, config, sandbox: new Sandbox(config.codex_bin, config.workspaces_dir), signal, say };
}
