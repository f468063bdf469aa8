import { copyFileSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { succeeds } from '../../system/errors.ts';
import { type Common, present } from '../output.ts';

/** Every chunk of the bundle lies in dist/, beside skills/. */
const SKILL = join(import.meta.dirname, '..', 'skills', 'intray', 'SKILL.md');

export function skill(options: Common & { for?: 'codex' | 'claude' }): void {
  const folders = {
    codex: join(homedir(), '.agents'),
    claude: process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'),
  };
  const results = (options.for ? [options.for] : (['codex', 'claude'] as const)).map((host) => {
    const folder = join(folders[host], 'skills', 'intray');
    mkdirSync(dirname(folder), { recursive: true });
    const installed = succeeds(['EEXIST'], () => mkdirSync(folder));
    if (installed) copyFileSync(SKILL, join(folder, 'SKILL.md'));
    return { host, path: folder, installed };
  });
  present(options, results, () =>
    results
      .map(({ path, installed }) =>
        installed ? `Installed ${path}` : `Left ${path} as it is. To replace it, remove it first.`,
      )
      .join('\n'),
  );
}
