import { readQueueStatus, findHome, subjectOf } from '../../client/home.ts';
import { type TaskStatus, waitFor } from '../../client/lookup.ts';
import { isActive, type State } from '../../protocol/state.ts';
import { oneLine } from '../../system/text.ts';
import { fit } from '../columns.ts';
import { describeStatus } from '../describe.ts';
import { type Common, NO_AGENT, present, warn } from '../output.ts';

export async function wait(options: Common & { timeout?: number }, ids: string[]): Promise<void> {
  const home = findHome(options.home);
  const signal = options.timeout
    ? AbortSignal.timeout(Math.ceil(options.timeout * 1000))
    : new AbortController().signal;
  const isLive = process.stderr.isTTY;
  const clear = isLive ? '\r\x1b[K' : '';
  let [shown, obstacle] = ['', ''];

  const showProgress = (state: State): void => {
    if (!isActive(state)) return;
    const { agent_running, pause } = readQueueStatus(home);
    const now = !agent_running ? NO_AGENT : pause ? `${subjectOf(pause)} is paused: ${oneLine(pause.message)}` : '';
    if (now && now !== obstacle) warn(clear + now);
    obstacle = now;
    const line = `${oneLine(state.task_id, 40)} ${String(state.progress).padStart(3)}% ${oneLine(describeStep(state))}`;
    if (line !== shown) {
      process.stderr.write(isLive ? clear + fit(line, (process.stderr.columns || 80) - 1) : `${line}\n`);
    }
    shown = line;
  };

  const statuses: TaskStatus[] = [];
  for (const id of ids) statuses.push(await waitFor(home, id, signal, showProgress));
  process.stderr.write(clear);
  const values = statuses.map(({ stored, state }) => stored?.outcome ?? state);
  present(options, ids.length === 1 ? values[0] : values, () =>
    statuses.map((status) => describeStatus(status)).join('\n\n'),
  );
  if (statuses.some(({ stored }) => stored?.outcome.verdict !== 'PASS')) process.exitCode = 1;
}

/** The phase is named, since "Running codex" alone could be the work, a repair or the review. */
function describeStep({ state, phase, executor, waiting_for, activity }: State): string {
  if (waiting_for) return `Waits for ${waiting_for}`;
  if (state !== 'running') return activity;
  const isRepair = phase === 'execute' && executor.instruction?.kind === 'repair';
  return `${isRepair ? `repair ${executor.repairs.length}` : phase}: ${activity}`;
}
