import { join } from 'node:path';
import type { BackendConfig } from '../../protocol/config.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import type { Settings } from '../../protocol/settings.ts';
import { claudeHome } from '../../sandbox/user-folders.ts';
import { Fault } from '../../system/errors.ts';
import { parseOwn, readText } from '../../system/files.ts';
import { findProgram } from '../../system/process/programs.ts';

export type ClaudeConfig = Extract<BackendConfig, { type: 'claude' }>;

/** What a task takes from the user's settings, besides `env`: the model, the login, and how long threads are kept. */
const TAKEN = [
  'model',
  'modelOverrides',
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'gcpAuthRefresh',
  'forceLoginMethod',
  'forceLoginOrgUUID',
  'cleanupPeriodDays',
];
const LONGEST_TIMER_MS = String(2 ** 31 - 1);
const FORCED = {
  // Otherwise Claude Code itself reads any file that a prompt names as @path, and a prompt quotes what models wrote.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
  ENABLE_CLAUDEAI_MCP_SERVERS: 'false',
  ENABLE_TOOL_SEARCH: 'false',
  // The tools bound their own time and output.
  MCP_TOOL_TIMEOUT: LONGEST_TIMER_MS,
  CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: '0',
  CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
  MAX_MCP_OUTPUT_TOKENS: '100000',
  GIT_DIR: '/dev/null',
};

/** How Claude Code is started with no tool, hook, plugin, skill or server, and only the harmless part of the settings. */
export function readClaudeSetup(): { flags: string[]; env: NodeJS.ProcessEnv } {
  const user = readUserSettings();
  const taken = Object.fromEntries(Object.entries(user).filter(([key]) => TAKEN.includes(key)));
  // These may hold a key, which would show in `ps` if they were among the settings.
  const own = Object.entries(isObject(user.env) ? user.env : {}).map(([name, value]) => [name, String(value)]);
  const env: NodeJS.ProcessEnv = { ...process.env, ...Object.fromEntries(own), ...FORCED };
  // The tools are served on loopback, which no proxy can reach.
  const hosts = env.no_proxy || env.NO_PROXY;
  const direct = hosts === '*' ? hosts : [hosts, '127.0.0.1'].filter(Boolean).join(',');
  return {
    flags: [
      '--print',
      '--input-format=stream-json',
      '--output-format=stream-json',
      '--verbose',
      '--include-partial-messages',
      '--tools=',
      '--setting-sources=',
      '--strict-mcp-config',
      '--disable-slash-commands',
      '--no-chrome',
      '--permission-mode=dontAsk',
      // A later turn may have another workspace, and the user who resumes the thread has Claude Code's own tools.
      '--system-prompt-snapshot=off',
      `--settings=${JSON.stringify({ ...taken, disableAllHooks: true })}`,
    ],
    env: { ...env, NO_PROXY: direct, no_proxy: direct },
  };
}

/** The task's `model` names one of Codex's, so only the backend's counts. */
export function modelFlags({ model, reasoning_effort }: ClaudeConfig, settings: Settings): string[] {
  const effort = reasoning_effort ?? settings.reasoning_effort;
  return [...(model ? [`--model=${model}`] : []), `--effort=${['none', 'minimal'].includes(effort) ? 'low' : effort}`];
}

export function findClaude({ bin = 'claude' }: ClaudeConfig): string {
  const program = findProgram(bin);
  if (program) return program;
  const cure = 'Install it with `npm install -g @anthropic-ai/claude-code`, or set the backend\'s "bin".';
  throw new Fault('backend_failed', `Claude Code ("${bin}") was not found`, cure);
}

function readUserSettings(): Record<string, unknown> {
  const path = join(claudeHome(), 'settings.json');
  const settings = parseOwn(readText(path)?.trim() || '{}');
  if (isObject(settings)) return settings;
  // To go on without them could send the code to another provider than the user chose.
  throw new Fault('invalid_config', `${path} is not a JSON object`, 'Mend it.');
}
