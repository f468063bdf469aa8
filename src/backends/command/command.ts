import { join } from 'node:path';
import type { BackendConfig } from '../../protocol/config.ts';
import { withoutForgeTokens } from '../../protocol/forge-tokens.ts';
import { pathFrom } from '../../sandbox/environment.ts';
import { Fault } from '../../system/errors.ts';
import { readTail, remove } from '../../system/files.ts';
import { findProgram } from '../../system/process/programs.ts';
import { supervise } from '../../system/process/supervise.ts';
import { describeExit, fenced, oneLine, someOf } from '../../system/text.ts';
import { checkOut } from '../../workspace/install/provision.ts';
import { distrustGitView } from '../../workspace/sandboxing/git-view.ts';
import { commandFolder } from '../../workspace/services/files.ts';
import { withTrustedTooling } from '../../workspace/start/instructions.ts';
import type { Answer, Backend, Turn } from '../backend.ts';
import { oneShot } from '../one-shot.ts';

const LONGEST_ANSWER = 4 * 1024 * 1024;

type CommandConfig = Extract<BackendConfig, { type: 'command' }>;

/** Any CLI: the prompt on stdin, the answer on stdout. It needs its own login, so it runs outside the sandbox. */
export function commandBackend(config: CommandConfig): Backend {
  return {
    ...oneShot((turn) => askCommand(config, turn)),
    async showWork(workspace, { commit: work, trusted }) {
      const { commit, restored } = await withTrustedTooling(workspace.repo, work, trusted, config.command);
      await checkOut(workspace, { commit, trusted });
      if (restored.length === 0) return undefined;
      return `In your working directory these files are as they were before the work, which only the diff shows: ${someOf(restored, 50)}`;
    },
  };
}

async function askCommand({ command: [name = '', ...args] }: CommandConfig, turn: Turn): Promise<Answer> {
  const { workspace, files, taskId } = turn;
  // Resolved from the agent's folder, never the workspace, where a model could have put a program of that name.
  const program = findProgram(name);
  if (!program) {
    throw new Fault(
      'backend_failed',
      `The backend's program "${name}" was not found`,
      "Install it, or put it on the agent's PATH.",
    );
  }
  // An executor finds the command that the handoff names. The task's `env` is for sandboxes, and for that command.
  const hasServices = turn.role === 'execute' && turn.settings.services.length > 0;
  const PATH = pathFrom(hasServices ? [commandFolder(workspace.lease.path)] : [], { PATH: process.env.PATH ?? '' });
  workspace.touch();
  distrustGitView(workspace.checkout);
  remove(`${files}stdout.log`);
  const { exitCode, timedOut } = await supervise(
    name,
    {
      argv: [program, ...args],
      cwd: join(workspace.tree, workspace.repo.folder),
      env: {
        ...withoutForgeTokens(process.env, workspace.config),
        PATH,
        INTRAY_TASK_ID: taskId,
        INTRAY_ROLE: turn.role,
        INTRAY_ATTACHMENTS: turn.attachments.map(({ path }) => path).join('\n'),
        INTRAY_IMAGES: turn.images.join('\n'),
      },
      input: `${turn.prompt}\n\nYour answer must be one JSON object with this schema:\n${fenced(JSON.stringify(turn.schema), 'json')}\n`,
      log: `${files}stdout.log`,
      errorLog: `${files}stderr.log`,
      timeoutSeconds: turn.timeoutSeconds,
    },
    workspace.supervisor,
  );
  if (timedOut) throw new Fault('timed_out', `${name} was still working after ${turn.timeoutSeconds} s`);
  if (exitCode !== 0) {
    throw new Fault(
      'backend_failed',
      `${name} ${describeExit(exitCode, timedOut)}: ${oneLine(readTail(`${files}stderr.log`, 500) || readTail(`${files}stdout.log`, 500), 500)}`,
    );
  }
  return { text: readTail(`${files}stdout.log`, LONGEST_ANSWER) };
}
