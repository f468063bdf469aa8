// A program of its own, which runs inside the sandbox: `launcher PLAN [STEP…] [-- COMMAND…]`.
// Each sandboxed command has a loopback of its own, so the servers start and stop with the command that uses them.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../../sandbox/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { freePort } from '../../system/ports.ts';
import { Addresses } from './addresses.ts';
import { type Plan, PRIVATE_LOOPBACK, RUN_COMMAND } from './plan.ts';
import type { Server } from './server.ts';
import { startCustom, startPostgres, startRedis } from './start.ts';

interface Run {
  argv: string[];
  cwd: string;
  env?: Environment;
  /** Said first, where there are several. */
  name: string;
}

const [json = '', ...words] = process.argv.slice(2);
const plan = JSON.parse(json) as Plan;
// NODE_OPTIONS is for the project's programs, and comes past this one under another name.
if (process.env.INTRAY_NODE_OPTIONS) process.env.NODE_OPTIONS = process.env.INTRAY_NODE_OPTIONS;
// Ctrl-C in the model's terminal reaches the command too, which decides whether to end.
process.on('SIGINT', () => {});
void main().then((code) => process.exit(code));

async function main(): Promise<number> {
  const runs = chooseRuns();
  if (!runs) {
    const names = plan.steps.map(({ name }) => name).join(', ') || 'none';
    console.error(`Usage: ${RUN_COMMAND} [GATE...] [-- COMMAND...]\nThe gates are: ${names}`);
    return 2;
  }
  const data = plan.data ?? mkdtempSync(join(tmpdir(), '.intray-services-'));
  try {
    for (const run of runs) {
      if (runs.length > 1) console.error(`intray: running ${run.name}`);
      const code = await withServers(run, data);
      if (code !== 0) return code;
    }
    return 0;
  } finally {
    if (!plan.data) rmSync(data, { recursive: true, force: true });
  }
}

/** The steps that are named and then the command, or with no words every step. */
function chooseRuns(): Run[] | undefined {
  const split = words.includes('--') ? words.indexOf('--') : words.length;
  const [names, argv] = [words.slice(0, split), words.slice(split + 1)];
  const steps =
    words.length === 0 ? plan.steps : names.flatMap((name) => plan.steps.find((step) => step.name === name) ?? []);
  const runs = [
    ...steps.map(({ name, command, env }) => ({ name, argv: ['/bin/sh', '-c', command], cwd: plan.cwd, env })),
    ...(argv.length > 0 ? [{ name: 'the command', argv, cwd: process.cwd() }] : []),
  ];
  return runs.length > 0 && steps.length >= names.length ? runs : undefined;
}

async function withServers(run: Run, data: string): Promise<number> {
  const running = new Map<string, Server>();
  let env = { ...plan.env, ...run.env };
  try {
    for (const server of plan.servers) {
      try {
        const folder = join(data, encodeURIComponent(`service-${server.name}`));
        env = await start(server, env, folder, (it) => (running.set(server.name, it), it));
      } catch (error) {
        console.error(`intray: the ${server.name} service did not start: ${messageOf(error).trimEnd()}`);
        return 1;
      }
    }
    const code = await runToEnd(run, env);
    for (const [name, { ending, log }] of running) {
      if (ending && code !== 0) console.error(`intray: the ${name} service ${ending} meanwhile\n${log.trimEnd()}`);
    }
    return code;
  } finally {
    for (const server of [...running.values()].toReversed()) await server.stop();
  }
}

/** Returns the variables, with those that lead to this server. */
async function start(
  server: Plan['servers'][number],
  env: Environment,
  folder: string,
  track: (server: Server) => Server,
): Promise<Environment> {
  mkdirSync(folder, { recursive: true });
  if ('command' in server) {
    await startCustom(server, plan.cwd, { ...process.env, ...env, INTRAY_SERVICE_DATA: folder }, track);
    return env;
  }
  const hasCustom = plan.servers.some((it) => 'command' in it);
  const given = new Addresses(server.name, env, hasCustom);
  const led = given.leadTo(process.env[PRIVATE_LOOPBACK] ? given.read().port : await freePort());
  const address = new Addresses(server.name, led, hasCustom).read();
  await (server.name === 'postgres'
    ? startPostgres(server, address, folder, track)
    : startRedis(server, address, folder, track));
  return led;
}

function runToEnd({ argv: [program = '', ...args], cwd }: Run, env: Environment): Promise<number> {
  return new Promise((resolve) => {
    spawn(program, args, { cwd, stdio: 'inherit', env: { ...process.env, ...env } })
      .on('error', (error) => (console.error(`${program}: not found (${error.message})`), resolve(127)))
      .on('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
  });
}
