import { rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend } from '../protocol/config.ts';
import { type Access, codexEnvironment, environmentFlags, profileFlags, setting } from '../sandbox/profile.ts';
import { isContained } from '../sandbox/sandbox.ts';
import { Fault, messageOf, tolerating } from '../system/errors.ts';
import { readTail, statOf, toJson } from '../system/files.ts';
import { LineSplitter } from '../system/lines.ts';
import { type Exit, supervise } from '../system/supervise.ts';
import { describeExit, oneLine } from '../system/text.ts';
import { describeEvent, LONGEST_EVENT, parseEvent, readEvents, Transcript } from './codex-events.ts';
import { classifyFailure, queueFault } from './failures.ts';
import type { Answer, Turn } from './turn.ts';

type CodexBackend = Extract<Backend, { type: 'codex' }>;

/** Runs one `codex exec`. */
export async function askCodex(backend: CodexBackend, turn: Turn): Promise<Answer> {
  const { workspace, files, settings } = turn;
  const { sandbox } = workspace.job();
  const access = workspace.access(turn.role === 'execute' ? 'model' : 'reader');
  if (settings.sandbox !== 'danger-full-access') await sandbox.ensureWorks();
  writeFileSync(`${files}schema.json`, toJson(turn.schema));
  const flags = execFlags(
    access,
    backend.model ?? settings.model,
    backend.reasoning_effort ?? settings.reasoning_effort,
  );
  const argv = [
    sandbox.codex,
    ...flags,
    '--output-schema',
    `${files}schema.json`,
    ...(turn.thread ? ['resume', turn.thread] : []),
    '-',
  ];

  const transcript = new Transcript();
  const stalled = new AbortController();
  const stallTimer = setTimeout(
    () => (transcript.runningCommands.size > 0 ? stallTimer.refresh() : stalled.abort(stallFault(transcript, turn))),
    settings.stall_seconds * 1000,
  );
  const lines = new LineSplitter(LONGEST_EVENT, (line) => {
    const event = parseEvent(line);
    if (!event || !transcript.add(event)) return;
    stallTimer.refresh();
    if (event.type === 'thread.started') turn.onThread(event.thread_id);
    const words = describeEvent(event);
    if (words) turn.onActivity(words);
  });

  const tidy = mountPointsTidier(workspace.tree, access.cwd);
  let exit: Exit;
  try {
    exit = await supervise(
      'codex',
      {
        argv,
        cwd: access.cwd,
        env: { ...process.env, ...codexEnvironment(access) },
        input: turn.prompt.toWellFormed(),
        log: `${files}events.jsonl`,
        errorLog: `${files}stderr.log`,
        timeoutSeconds: turn.timeoutSeconds,
        contained: isContained(access),
        onOutput: (chunk) => lines.write(chunk),
      },
      { ...workspace.supervisor, signal: AbortSignal.any([turn.signal, stalled.signal]) },
    );
  } finally {
    clearTimeout(stallTimer);
    tidy();
  }
  if (transcript.suspectsSandbox && settings.sandbox !== 'danger-full-access') {
    await sandbox.ensureWorks({ again: true }).catch((error: unknown) => discardAnswer(files, error));
  }
  if (exit.exitCode === 0 && transcript.answer) return transcript.answer;
  return discardAnswer(files, explainFailure(exit, transcript, turn));
}

/** The answer of a run that finished just before its agent died, so that it is not paid for twice. */
export async function recallCodex(files: string): Promise<Answer | undefined> {
  const transcript = new Transcript();
  await readEvents(files, (event) => transcript.add(event));
  return transcript.failure ? undefined : transcript.answer;
}

/** A resumed thread keeps none of these, and falls back to read-only in silence, so every run has them all. */
export function execFlags(access: Access, model: string | undefined, effort: string): string[] {
  return [
    'exec',
    '--json',
    '--skip-git-repo-check',
    '-C',
    access.cwd,
    ...profileFlags(access),
    ...environmentFlags(access),
    ...(model ? [`--model=${model}`] : []),
    ...setting('model_reasoning_effort', effort),
    ...setting('approval_policy', 'never'),
    // A login shell, or a snapshot of one, would replace PATH and bring back the user's variables.
    ...setting('allow_login_shell', false),
    '--disable',
    'shell_snapshot',
    '--disable',
    'unbounded_connection_retries',
  ];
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
  if (transcript.failure) return classifyFailure(transcript.failure);
  if (timedOut && transcript.reconnecting) return queueFault('outage', transcript.reconnecting);
  if (timedOut) {
    return new Fault(
      'timed_out',
      `Codex was still working after ${turn.timeoutSeconds} s`,
      'Raise "timeout_seconds", or split the task.',
    );
  }
  const stderr = readTail(`${turn.files}stderr.log`, 1000);
  if (turn.thread && !transcript.thread && stderr.includes('thread/resume')) {
    return new Fault('thread_lost', oneLine(stderr, 1000));
  }
  const how = describeExit(exitCode, timedOut);
  return new Fault(
    'codex_failed',
    `Codex ${how} before it finished its turn. ${oneLine(stderr, 1000)}`.trim(),
    '`intray doctor` checks the installation.',
  );
}

function stallFault({ reconnecting }: Transcript, { settings }: Turn): Fault {
  if (reconnecting) return queueFault('outage', reconnecting);
  return new Fault(
    'timed_out',
    `Codex made no progress for ${settings.stall_seconds} s`,
    'Raise "stall_seconds" if the model needs longer to think.',
  );
}

/** The sandbox makes empty folders to mount over, and leaves them behind when it is stopped. */
function mountPointsTidier(...folders: string[]): () => void {
  const absent = [...new Set(folders)]
    .flatMap((folder) => ['.agents', '.aws', '.codex', '.git'].map((name) => join(folder, name)))
    .filter((path) => !statOf(path));
  return () => {
    for (const path of absent) {
      if (statOf(path)) tolerating(['ENOTEMPTY', 'ENOTDIR', 'ENOENT', 'EBUSY'], () => rmdirSync(path));
    }
  };
}
