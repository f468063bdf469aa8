import { mkdtempSync, realpathSync, renameSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';
import { Fault, tolerating } from '../../system/errors.ts';
import { listPaths, remove, statOf } from '../../system/files.ts';
import { capture } from '../../system/process/capture.ts';
import { findProgram } from '../../system/process/programs.ts';
import { digest, oneLine } from '../../system/text.ts';
import { asNonRoot, type Postgres, type Redis } from './plan.ts';

/** The first sorts text as the official image, and so most CI, does. Not every machine has it. */
const LOCALES = ['en_US.UTF-8', 'C.UTF-8', 'C'];

/** Finds Postgres, and makes its template in `cache` if this build has none. No variable of a task's gets here. */
export async function findPostgres(
  { PATH = '', LD_LIBRARY_PATH }: Environment,
  cache: string,
  signal: AbortSignal,
): Promise<Postgres> {
  const debian = listPaths('/usr/lib/postgresql')
    .toSorted((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((folder) => join(folder, 'bin'));
  const found = findProgram('postgres', [PATH, ...debian].join(delimiter));
  if (!found) throw missing('postgres', 'postgres', 'postgresql');
  const program = realpathSync.native(found);
  const bin = dirname(program);
  const template = join(cache, `postgres-${digest([program, statOf(program)?.mtimeMs])}`);
  if (!statOf(template)) await makeTemplate(bin, template, { env: { PATH, LD_LIBRARY_PATH, TZ: 'UTC' }, signal });
  return { name: 'postgres', bin, template };
}

export function findRedis({ PATH = '' }: Environment): Redis {
  const program = findProgram('redis-server', PATH) ?? findProgram('valkey-server', PATH);
  if (!program) throw missing('redis', 'redis-server or valkey-server', 'redis-server');
  return { name: 'redis', program };
}

/** It is made aside and renamed, so tasks that start together each find a whole one. */
async function makeTemplate(
  bin: string,
  template: string,
  options: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<void> {
  const aside = mkdtempSync(`${template}.new-`);
  const flags = ['--username=postgres', '--auth=trust', '--encoding=UTF8', '--lc-messages=C', '--wal-segsize=1'];
  try {
    let problem = '';
    for (const locale of LOCALES) {
      const argv = asNonRoot([join(bin, 'initdb'), ...flags, `--locale=${locale}`, aside]);
      const { exitCode, stderr } = await capture(['/usr/bin/env', ...argv], {
        ...options,
        cwd: '/',
        timeoutSeconds: 300,
      });
      if (exitCode === 0) return tolerating(['ENOTEMPTY', 'EEXIST'], () => renameSync(aside, template));
      problem = stderr;
    }
    throw new Fault(
      'service_failed',
      `The postgres service did not start, because initdb failed: ${oneLine(problem, 1000)}`,
      `Mend the installation in ${bin}, or put another on the agent's PATH. As root, Postgres needs \`unshare\` and user namespaces.`,
    );
  } finally {
    remove(aside);
  }
}

function missing(service: string, programs: string, debianPackage: string): Fault {
  return new Fault(
    'service_failed',
    `The ${service} service needs ${programs}, which is not on the agent's PATH`,
    `Install it (on Debian: \`apt install ${debianPackage}\`), or take it out of "services".`,
  );
}
