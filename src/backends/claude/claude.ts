import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withoutForgeTokens } from '../../protocol/forge-tokens.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { afterAwake } from '../../system/awake.ts';
import { Fault, messageOf } from '../../system/errors.ts';
import { makeFolder, remove } from '../../system/files.ts';
import { LineSplitter } from '../../system/lines.ts';
import { supervise } from '../../system/process/supervise.ts';
import { someOf } from '../../system/text.ts';
import { checkOut } from '../../workspace/install/provision.ts';
import { type Answer, type Backend, SANDBOX_ROLES, type Turn } from '../backend.ts';
import { LONGEST_EVENT } from '../codex/events.ts';
import { explainFailure, stallFault } from './failures.ts';
import { Journal, recall } from './journal.ts';
import { systemPrompt, userMessage } from './prompt.ts';
import { serveTools, type ToolServer } from './server.ts';
import { type ClaudeConfig, findClaude, modelFlags, readClaudeSetup } from './setup.ts';
import { Shell } from './shell.ts';
import { type Opening, Stream } from './stream.ts';
import { resumeCommand } from './threads.ts';
import { TOOL_NAMES } from './tools.ts';

/**
 * Claude Code only talks to the model. It starts in an empty folder with none of its own tools, and gets intray's,
 * which run in the same sandbox as the gates. So no guarantee rests on Claude Code's sandbox or permission rules.
 */
export function claudeBackend(config: ClaudeConfig, sandbox: Sandbox): Backend {
  return {
    keepsThreads: true,
    showWork: checkOut,
    ask: (turn) => askClaude(config, sandbox, turn),
    recall,
    resume: (resumption) => resumeCommand(config, resumption),
  };
}

async function askClaude(config: ClaudeConfig, sandbox: Sandbox, turn: Turn): Promise<Answer> {
  const program = findClaude(config);
  const access = turn.workspace.access(SANDBOX_ROLES[turn.role]);
  writeFileSync(`${turn.files}system.md`, await systemPrompt(turn, access));
  const stop = new AbortController();
  const signal = AbortSignal.any([turn.signal, stop.signal]);
  const journal = new Journal(turn);
  const shell = new Shell(sandbox, access, { ...turn.workspace.supervisor, signal }, (error) => stop.abort(error));
  const server = await serveTools(shell, journal);
  try {
    // A workspace where the sandbox does not start must cost no tokens.
    await shell.run('claude', 'true', 60, 1000);
    const answer = await converse(turn, { program, config, shell, journal, server, stop, signal });
    journal.complete(answer);
    return answer;
  } catch (error) {
    journal.fail(messageOf(error));
    throw error;
  } finally {
    // No command may outlive the turn, since its edits are about to be committed.
    stop.abort();
    await shell.idle();
    server.close();
  }
}

interface Parts {
  program: string;
  config: ClaudeConfig;
  shell: Shell;
  journal: Journal;
  server: ToolServer;
  stop: AbortController;
  signal: AbortSignal;
}

/** Runs one `claude -p`. */
async function converse(turn: Turn, parts: Parts): Promise<Answer> {
  const { program, config, shell, journal, server, stop, signal } = parts;
  const { workspace, files, settings } = turn;
  const setup = readClaudeSetup();
  const thread = turn.thread ?? randomUUID();
  const argv = [
    program,
    ...setup.flags,
    ...modelFlags(config, settings),
    `--mcp-config=${server.config}`,
    `--allowedTools=${TOOL_NAMES.join(',')}`,
    `--system-prompt-file=${files}system.md`,
    `--json-schema=${JSON.stringify({ ...turn.schema, $schema: undefined })}`,
    `${turn.thread ? '--resume' : '--session-id'}=${thread}`,
  ];
  const input = userMessage(turn);
  // The stream has a line for every few tokens, so only what the journal makes of it is kept.
  const log = join(shell.access.scratch, 'claude-stream');
  // Claude Code saves each image that it is sent, which would otherwise stay in the machine's temporary folder.
  const temp = makeFolder(join(shell.access.scratch, 'claude-temp'));
  const stream = new Stream(journal, (opening) => {
    requireOwnTools(opening, shell.access.mode === 'none');
    journal.start(thread);
  });
  const stallTimer = afterAwake(settings.stall_seconds, () => {
    if (shell.isBusy) stallTimer.refresh();
    else stop.abort(stallFault(stream, turn));
  });
  const lines = new LineSplitter(LONGEST_EVENT, (line) => {
    if (stream.add(line)) stallTimer.refresh();
  });
  try {
    const exit = await supervise(
      'claude',
      {
        argv,
        cwd: makeFolder(join(workspace.config.workspaces_dir, '_claude')),
        env: {
          ...withoutForgeTokens(setup.env, workspace.config),
          ...server.env,
          CLAUDE_CODE_TMPDIR: temp,
          INTRAY_TASK_ID: turn.taskId,
        },
        input,
        log,
        errorLog: `${files}stderr.log`,
        timeoutSeconds: turn.timeoutSeconds,
        onOutput: (chunk) => lines.write(chunk),
      },
      { ...workspace.supervisor, signal },
    );
    if (stream.text === undefined) throw explainFailure(exit, stream, turn);
    return { text: stream.text, usage: journal.spending };
  } finally {
    stallTimer.cancel();
    remove(log);
    remove(temp);
  }
}

/** An organisation's managed settings, or a later Claude Code, may overrule the flags. */
function requireOwnTools({ tools }: Opening, hasFullAccess: boolean): void {
  if (!TOOL_NAMES.every((name) => tools.includes(name))) {
    const cure = 'Check that no managed setting forbids the MCP server "intray".';
    throw new Fault('backend_failed', "Claude Code did not take intray's tools", cure);
  }
  const others = tools.filter((name) => name !== 'StructuredOutput' && !TOOL_NAMES.includes(name));
  if (others.length === 0 || hasFullAccess) return;
  throw new Fault(
    'backend_failed',
    `Claude Code kept tools that would act outside the sandbox: ${someOf(others)}`,
    'Use another backend. An executor may keep them with "sandbox": "danger-full-access", which needs allow_full_access.',
  );
}
