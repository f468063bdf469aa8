import { chmodSync, cpSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerating } from '../../system/errors.ts';
import { RUN_VARIABLE } from '../../system/process/owner.ts';
import type { Address } from './addresses.ts';
import { asNonRoot, type Custom, type Postgres, PRIVATE_LOOPBACK, type Redis } from './plan.ts';
import { Server } from './server.ts';

// How the launcher starts each kind of server. `track` has it stopped later, whether or not it comes up.

type Track = (server: Server) => Server;

/** With no `ready` command, this shows at least that a server does not fail at once. */
const SETTLE_MS = 500;
/** Debian's clients look here when no host is named. The sandbox makes it new for each command. */
const SOCKETS = '/run/postgresql';

/** The task's variables are for clients. PGDATA or PGOPTIONS among them must not steer the server. */
const { PATH, LD_LIBRARY_PATH, [RUN_VARIABLE]: mark } = process.env;
const BARE = { PATH, LD_LIBRARY_PATH, [RUN_VARIABLE]: mark, LC_ALL: 'C' };

export async function startPostgres(
  { bin, template }: Postgres,
  address: Address,
  folder: string,
  track: Track,
): Promise<void> {
  const data = join(folder, 'data');
  if (!existsSync(data)) {
    cpSync(template, `${data}.new`, { recursive: true });
    chmodSync(`${data}.new`, 0o700);
    renameSync(`${data}.new`, data);
  }
  // A gate that timed out leaves this, and its pid means another process in the next sandbox.
  const pidFile = join(data, 'postmaster.pid');
  rmSync(pidFile, { force: true });
  const settings = {
    port: address.port,
    listen_addresses: '127.0.0.1,::1',
    unix_socket_directories: process.env[PRIVATE_LOOPBACK] && existsSync(SOCKETS) ? SOCKETS : '',
    fsync: 'off',
    timezone: 'UTC',
    max_connections: 300,
  };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const options = { cwd: folder, env: BARE };
  const server = track(
    new Server(asNonRoot([join(bin, 'postgres'), '-D', data, ...flags]), { ...options, stopSignal: 'SIGINT' }),
  );
  // The server's own word is taken, since whatever answers on the port could be another.
  await server.until(() => /^ready/m.test(tolerating(['ENOENT'], () => readFileSync(pidFile, 'utf8')) ?? ''));

  const target = `host=127.0.0.1 port=${address.port} user=postgres dbname=postgres client_encoding=UTF8`;
  const psql = new Server([join(bin, 'psql'), '-Xq', '-v', 'ON_ERROR_STOP=1', target], {
    ...options,
    input: creating(address),
  });
  if (!(await psql.succeeds())) throw new Error(`its roles and databases could not be made\n${psql.log}`);
}

/** SQL that makes whichever of the roles and databases are missing. */
function creating({ users, databases }: Address): string {
  const missing = (statement: string, names: string[], known: string): string => {
    const list = names.map((name) => `'${name.replaceAll("'", "''")}'`).join(', ');
    return `SELECT DISTINCT format('${statement}', it) FROM unnest(ARRAY[${list}]::name[]) it WHERE it NOT IN (${known}) \\gexec\n`;
  };
  return (
    missing('CREATE ROLE %I SUPERUSER LOGIN', users, 'SELECT rolname FROM pg_roles') +
    missing('CREATE DATABASE %I', databases, 'SELECT datname FROM pg_database')
  );
}

/** Redis cannot both do without a password and take any, so it asks for one only if the task names one. */
export async function startRedis(
  { program }: Redis,
  { port, users, passwords }: Address,
  folder: string,
  track: Track,
): Promise<void> {
  const flags = [
    ['--port', String(port), '--bind', '127.0.0.1', '-::1'],
    // With a save point it saves when it is stopped. A new title would overwrite the variable that marks it as a task's.
    ['--save', '86400', '1', '--set-proc-title', 'no'],
    passwords[0] ? ['--requirepass', passwords[0]] : [],
    ...users.filter((user) => user !== 'default').map((user) => ['--user', user, 'on', 'nopass', '~*', '&*', '+@all']),
  ];
  const server = track(new Server([program, ...flags.flat()], { cwd: folder, env: BARE }));
  await server.until(() => server.log.includes('Ready to accept connections'));
}

export async function startCustom(
  { command, ready }: Custom,
  cwd: string,
  env: NodeJS.ProcessEnv,
  track: Track,
): Promise<void> {
  const shell = (script: string): Server => new Server(['/bin/sh', '-c', script], { cwd, env, hasOwnGroup: true });
  await track(shell(command)).until(() => (ready ? shell(ready).succeeds() : sleep(SETTLE_MS, true)), 100);
}
