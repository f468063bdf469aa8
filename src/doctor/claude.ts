import { randomUUID } from 'node:crypto';
import { LOG_IN } from '../backends/claude/failures.ts';
import { type ClaudeConfig, findClaude, readClaudeSetup } from '../backends/claude/setup.ts';
import type { Config } from '../protocol/config.ts';
import { backendsOf, type Settings } from '../protocol/settings.ts';
import { capture } from '../system/process/capture.ts';
import { oneLine } from '../system/text.ts';
import { type Check, failure, ok, warning } from './check.ts';

const UPGRADE = 'Upgrade it with `npm install -g @anthropic-ai/claude-code`.';

/** One backend for each copy of Claude Code that the config defines or a task names. */
export function claudesInUse({ backends }: Config, tasks: readonly Settings[]): ClaudeConfig[] {
  const isNamed = tasks.some((settings) => backendsOf(settings).includes('claude'));
  const all = Object.values<Config['backends'][string]>({
    ...(isNamed && { claude: { type: 'claude' } }),
    ...backends,
  });
  return [...new Map(all.filter((backend) => backend.type === 'claude').map((it) => [it.bin, it])).values()];
}

export async function checkClaude(backend: ClaudeConfig): Promise<Check[]> {
  const program = findClaude(backend);
  const { flags, env } = readClaudeSetup();
  const run = (args: string[]): ReturnType<typeof capture> =>
    capture([program, ...args], { cwd: '/', env, input: '', timeoutSeconds: 60 });
  const version = await run(['--version']);
  if (version.exitCode !== 0) {
    return [failure('claude', `${program} does not start: ${oneLine(version.stderr)}`, UPGRADE)];
  }
  // It reads every flag before it finds that the thread does not exist, and so asks no model.
  const [trial, login] = await Promise.all([run([...flags, `--resume=${randomUUID()}`]), run(['auth', 'status'])]);
  return [
    trial.stdout.includes('resume_target_not_found')
      ? ok('claude', `${oneLine(version.stdout.toString())} at ${program} accepts intray's flags`)
      : failure('claude', `Claude Code refuses intray's flags: ${oneLine(trial.stderr.slice(-400), 400)}`, UPGRADE),
    login.exitCode === 0
      ? warning(
          'login',
          'Claude Code has a login or a key. Whether the provider still accepts it was not checked',
          'To find out, spend a few tokens: `claude -p hello`.',
        )
      : warning('login', 'Claude Code says that it is not logged in', LOG_IN),
  ];
}
