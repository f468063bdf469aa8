import { writeFileSync } from 'node:fs';
import type { BackendConfig } from '../../protocol/config.ts';
import { withoutForgeTokens } from '../../protocol/forge-tokens.ts';
import type { Access } from '../../sandbox/access.ts';
import { setting } from '../../sandbox/codex/profile.ts';
import { type CodexSandbox, isContained } from '../../sandbox/codex/sandbox.ts';
import { afterAwake } from '../../system/awake.ts';
import { Fault, messageOf } from '../../system/errors.ts';
import { readTail, toJson } from '../../system/files.ts';
import { LineSplitter } from '../../system/lines.ts';
import { type Exit, supervise } from '../../system/process/supervise.ts';
import { describeExit, oneLine, paragraphs, shellQuote } from '../../system/text.ts';
import { checkOut } from '../../workspace/install/provision.ts';
import { writeInstructions } from '../../workspace/start/instructions.ts';
import { type Answer, type Backend, SANDBOX_ROLES, type Turn } from '../backend.ts';
import { ProviderFault, queueFault } from '../provider-faults.ts';
import { brokenCallFault } from './broken-call.ts';
import { type CodexSetup, readCodexSetup } from './config.ts';
import { describeEvent, failedOutput, LONGEST_EVENT, parseEvent, readEvents, Transcript } from './events.ts';
import { classifyFailure } from './failures.ts';
import { imageFlags } from './images.ts';
import { LoopWatch } from './loop.ts';
import { resumeCommand } from './resume.ts';
import { readSpending, withSubagents } from './spending.ts';
import { isAtWork } from './stall.ts';

type CodexConfig = Extract<BackendConfig, { type: 'codex' }>;

/** The folder that Codex takes its instructions from, and what then leads its commands to the work. */
interface Start {
  access: Access;
  folder: string;
  entry?: string[];
  note?: string;
}

export function codexBackend(config: CodexConfig, sandbox: CodexSandbox): Backend {
  return {
    keepsThreads: true,
    showWork: checkOut,
    ask: (turn) => askCodex(config, sandbox, turn).then(withSubagents),
    recall,
    resume: (resumption) => {
      const { model, reasoning_effort } = resumption.settings;
      return resumeCommand(
        sandbox.codex,
        resumption,
        config.model ?? model,
        config.reasoning_effort ?? reasoning_effort,
      );
    },
  };
}

/** Runs one `codex exec`. */
async function askCodex(backend: CodexConfig, sandbox: CodexSandbox, turn: Turn): Promise<Answer> {
  const { workspace, files, settings, taskId } = turn;
  const { config } = workspace;
  const access = workspace.access(SANDBOX_ROLES[turn.role]);
  const setup = readCodexSetup(config.mcp_servers, {
    mayBrowse: turn.role === 'execute' && settings.network === true,
    project: turn.base.codex_settings,
  });
  const start: Start =
    turn.role === 'review' ? await reviewersStart(access, turn, setup) : { access, folder: access.cwd };
  writeFileSync(`${files}schema.json`, toJson(turn.schema));
  const { flags, tidy } = await sandbox.confine(start.access, start.entry ?? []);
  const requireSameCodex = sandbox.watchBinary();
  const argv = [
    sandbox.codex,
    ...execFlags(
      start.folder,
      setup,
      backend.model ?? settings.model,
      backend.reasoning_effort ?? settings.reasoning_effort,
    ),
    ...flags,
    '--output-schema',
    `${files}schema.json`,
    ...(turn.thread ? ['resume', turn.thread] : []),
    ...imageFlags(turn.images, access.scratch),
    '-',
  ];

  const transcript = new Transcript();
  const stalled = new AbortController();
  const stallTimer = afterAwake(settings.stall_seconds, () => {
    const { reconnecting, thread, runningCommands } = transcript;
    if (!reconnecting && isAtWork(thread, settings.stall_seconds, runningCommands.size > 0)) stallTimer.refresh();
    else stalled.abort(stallFault(transcript, turn));
  });
  const loops = new LoopWatch();
  const lines = new LineSplitter(LONGEST_EVENT, (line) => {
    const event = parseEvent(line);
    if (!event || !transcript.add(event)) return;
    stallTimer.refresh();
    if (event.type === 'thread.started') turn.onThread(event.thread_id);
    const words = describeEvent(event, turn.redact);
    if (words) turn.onActivity(words);
    const failure = failedOutput(event);
    if (failure) turn.onCommandFailed(failure);
    const loop = loops.add(event, turn.redact);
    if (loop) stalled.abort(loop);
  });

  let exit: Exit;
  try {
    exit = await supervise(
      'codex',
      {
        argv,
        cwd: access.scratch,
        // Codex runs git in the workspace, outside the sandbox, where a filter or a nested repository's config would run.
        env: {
          ...withoutForgeTokens(process.env, workspace.config),
          ...access.inherited,
          ...setup.env,
          GIT_DIR: '/dev/null',
          INTRAY_TASK_ID: taskId,
        },
        input: paragraphs(turn.prompt, start.note).toWellFormed(),
        log: `${files}events.jsonl`,
        errorLog: `${files}stderr.log`,
        timeoutSeconds: turn.timeoutSeconds,
        contained: isContained(access),
        onOutput: (chunk) => lines.write(chunk),
      },
      { ...workspace.supervisor, signal: AbortSignal.any([turn.signal, stalled.signal]) },
    );
  } finally {
    stallTimer.cancel();
    tidy();
  }
  try {
    requireSameCodex();
    if (transcript.suspectsSandbox && access.mode !== 'none') await sandbox.recheck(access);
  } catch (error) {
    discardAnswer(files, error);
  }
  if (exit.exitCode === 0 && transcript.answer) return transcript.answer;
  return discardAnswer(files, explainFailure(exit, transcript, turn));
}

/** The answer of a run that finished just before its agent died, so that it is not paid for twice. */
async function recall(files: string): ReturnType<Backend['recall']> {
  const transcript = new Transcript();
  await readEvents(files, (event) => transcript.add(event));
  const answer = transcript.failure ? undefined : transcript.answer;
  return { answer, spent: await readSpending(files, answer) };
}

/** A resumed thread keeps none of these, and falls back to read-only in silence, so every run has them all. */
export function execFlags(folder: string, setup: CodexSetup, model: string | undefined, effort: string): string[] {
  return [
    'exec',
    '--json',
    '--skip-git-repo-check',
    '-C',
    folder,
    ...setup.flags,
    ...(model ? [`--model=${model}`] : []),
    `--effort=${effort}`,
    ...setting('approval_policy', 'never'),
    // A login shell, or a snapshot of one, would replace PATH and bring back the user's variables.
    ...setting('allow_login_shell', false),
    '--disable',
    'shell_snapshot',
    '--disable',
    'unbounded_connection_retries',
  ];
}

async function reviewersStart(access: Access, { workspace, base }: Turn, setup: CodexSetup): Promise<Start> {
  const folder = await writeInstructions(workspace, base.trusted, setup.instructionFiles);
  return {
    // Under a hidden folder Codex opens only what is writable. This one is made anew for each review.
    access: { ...access, view: { ...access.view, paths: { ...access.view.paths, [folder]: 'write' } } },
    folder,
    entry: [`[ "$PWD" != ${shellQuote(folder)} ] || cd ${shellQuote(access.cwd)}`],
    note: `The work is checked out in ${access.cwd}. Run your commands there. Whatever you change there is thrown away.`,
  };
}

/** Notes in the run's own log that it failed, so that a turn which completed all the same is never recalled. */
function discardAnswer(files: string, error: unknown): never {
  const event = {
    type: 'turn.failed',
    by: 'intray',
    error: { message: messageOf(error) },
  };
  writeFileSync(`${files}events.jsonl`, `\n${JSON.stringify(event)}\n`, { flag: 'a' });
  throw error;
}

function explainFailure({ timedOut, exitCode }: Exit, transcript: Transcript, turn: Turn): Fault {
  const { failure, thread } = transcript;
  if (failure) return brokenCallFault(failure, thread) ?? classifyFailure(failure);
  if (timedOut && transcript.reconnecting) return queueFault('outage', transcript.reconnecting);
  if (timedOut) {
    return new Fault(
      'timed_out',
      `Codex was still working after ${turn.timeoutSeconds} s`,
      'Raise "timeout_seconds", or split the task.',
    );
  }
  const stderr = readTail(`${turn.files}stderr.log`, 1000);
  if (turn.thread && !thread && stderr.includes('thread/resume')) {
    return new Fault('thread_lost', oneLine(stderr, 1000));
  }
  const how = describeExit(exitCode, timedOut);
  return new ProviderFault(
    'codex_failed',
    `Codex ${how} before it finished its turn. ${oneLine(stderr, 1000)}`.trim(),
    '`intray doctor` checks the installation.',
  );
}

function stallFault({ reconnecting }: Transcript, { settings }: Turn): Fault {
  if (reconnecting) return queueFault('outage', reconnecting);
  return new ProviderFault(
    'codex_failed',
    `Codex made no progress for ${settings.stall_seconds} s`,
    'Raise "stall_seconds" if the model needs longer to think.',
  );
}
