import { randomUUID } from 'node:crypto';
import type { ClaudeConfig } from '../backends/claude/setup.ts';
import { execFlags } from '../backends/codex/codex.ts';
import { readCodexSetup } from '../backends/codex/config.ts';
import type { CommandContext } from '../gates/standalone.ts';
import { git } from '../git/git.ts';
import { isHeld, readPause } from '../store/queue/pause.ts';
import { isAgentRunning } from '../store/queue/presence.ts';
import { freeBytes, requireSpace } from '../system/disk.ts';
import { makeFolder } from '../system/files.ts';
import { capture } from '../system/process/capture.ts';
import { findProgram } from '../system/process/programs.ts';
import { oneLine } from '../system/text.ts';
import { type Check, checking, failure, ok, warning } from './check.ts';
import { checkClaude } from './claude.ts';

const GIB = 2 ** 30;
const UPGRADE = 'Upgrade it with `npm install -g @openai/codex`, or mend its config.toml.';

interface Needs {
  needsSandbox: boolean;
  /** Otherwise Codex only lends its sandbox, and needs no login. */
  asksCodex: boolean;
  claudes: readonly ClaudeConfig[];
}

export async function checkMachine(
  context: CommandContext,
  { needsSandbox, asksCodex, claudes }: Needs,
): Promise<Check[]> {
  const codex = await checking('codex', () => checkCodex(context, asksCodex));
  const sandbox = codex[0]?.status === 'fail' ? [] : await checking('sandbox', () => checkSandbox(context));
  return [
    ...codex,
    ...sandbox.map((check): Check => (check.status === 'fail' && !needsSandbox ? { ...check, status: 'warn' } : check)),
    ...(await checking('git', checkGit)),
    ...(await checking('disk', () => checkDisk(context))),
    ...(await Promise.all(claudes.map((claude) => checking('claude', () => checkClaude(claude))))).flat(),
    ...checkBackends(context),
    checkQueue(context),
  ];
}

async function checkCodex({ sandbox, config }: CommandContext, isAsked: boolean): Promise<Check[]> {
  const cwd = makeFolder(config.workspaces_dir);
  const setup = readCodexSetup(config.mcp_servers, { mayBrowse: false });
  const env = { ...process.env, ...setup.env };
  const run = (args: string[], input?: string): ReturnType<typeof capture> =>
    capture([sandbox.codex, ...args], { cwd, env, input, timeoutSeconds: 60 });
  const flags = execFlags(cwd, setup, undefined, 'high');
  // Codex reads every flag before it finds that the thread does not exist, and so asks no model.
  const [version, trial, login] = await Promise.all([
    run(['--version']),
    run([...flags, 'resume', randomUUID(), '-'], 'none'),
    run(['login', 'status']),
  ]);
  if (version.exitCode !== 0) {
    return [failure('codex', `${sandbox.codex} does not start: ${oneLine(version.stderr)}`, UPGRADE)];
  }
  const found = ok('codex', `${oneLine(version.stdout.toString())} at ${sandbox.codex}`);
  if (!isAsked) return [found];
  if (trial.stderr.includes('Not logged in')) {
    return [found, failure('login', 'Codex is not logged in', 'Run `codex login`, or set CODEX_API_KEY.')];
  }
  return [
    found,
    trial.stderr.includes('no rollout found')
      ? ok('flags', "Codex accepts intray's flags")
      : failure('flags', `Codex refuses intray's flags: ${oneLine(trial.stderr.slice(-400), 400)}`, UPGRADE),
    login.exitCode === 0
      ? warning(
          'login',
          'Codex has a stored login. Whether the provider still accepts it was not checked',
          'To find out, spend a few tokens: `codex exec --ephemeral --skip-git-repo-check hello`.',
        )
      : warning(
          'login',
          'Codex says that it is not logged in',
          'Run `codex login`, unless it uses an API key or another provider.',
        ),
  ];
}

async function checkSandbox({ sandbox }: CommandContext): Promise<Check> {
  await sandbox.ensureWorks();
  return ok('sandbox', 'A command started in it, and wrote a file');
}

async function checkGit(): Promise<Check> {
  const version = await git({ cwd: '/' }, ['--version']);
  const [, major, minor] = /(\d+)\.(\d+)/.exec(version) ?? [];
  return Number(major) * 1000 + Number(minor) >= 2038
    ? ok('git', version)
    : failure('git', version, 'Install git 2.38 or later.');
}

function checkDisk({ home, config }: CommandContext): Check {
  const folders = [home.state, makeFolder(config.workspaces_dir)];
  requireSpace(...folders);
  const free = Math.min(...folders.map(freeBytes));
  const detail = `${(free / GIB).toFixed(1)} GiB free`;
  return free < 2 * GIB
    ? warning('disk', detail, 'Free some space; `intray gc` removes idle workspaces.')
    : ok('disk', detail);
}

function checkBackends({ config }: CommandContext): Check[] {
  return Object.entries(config.backends).flatMap(([name, backend]) => {
    if (backend.type === 'openai' && !process.env[backend.api_key_env]) {
      return warning(
        'backend',
        `${name}: ${backend.api_key_env} is not set here`,
        "Set it in the agent's environment.",
      );
    }
    if (backend.type === 'command' && !findProgram(backend.command[0] ?? '')) {
      return failure('backend', `${name}: ${backend.command[0]} was not found`, 'Install it, or give its full path.');
    }
    return [];
  });
}

function checkQueue({ home }: CommandContext): Check {
  const pause = readPause(home);
  if (isHeld(home)) return failure('queue', 'It is paused by hand', 'Run `intray resume`.');
  if (pause) {
    return warning(
      'queue',
      `${pause.backend ?? 'It'} is paused until ${pause.resume_at}: ${pause.message}`,
      pause.cure,
    );
  }
  return isAgentRunning(home)
    ? ok('queue', 'An agent is running')
    : warning('queue', 'No agent is running', 'Start `intray run` or `intray service install`, unless cron does.');
}
