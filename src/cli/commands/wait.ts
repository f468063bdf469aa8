import { isActive, type State } from '../../protocol/state.ts';
import { findHome } from '../../queue/home.ts';
import { type Standing, waitFor } from '../../queue/lookup.ts';
import { readPause } from '../../queue/pause.ts';
import { isAgentRunning } from '../../queue/presence.ts';
import { oneLine } from '../../system/text.ts';
import { fit } from '../columns.ts';
import { describeStanding } from '../describe.ts';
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
    const pause = readPause(home);
    const now = !isAgentRunning(home) ? NO_AGENT : pause ? `The queue is paused: ${oneLine(pause.message)}` : '';
    if (now && now !== obstacle) warn(clear + now);
    obstacle = now;
    const line = `${oneLine(state.task_id, 40)} ${String(state.progress).padStart(3)}% ${oneLine(state.waiting_for ? `Waits for ${state.waiting_for}` : state.activity)}`;
    if (line !== shown) {
      process.stderr.write(isLive ? clear + fit(line, (process.stderr.columns || 80) - 1) : `${line}\n`);
    }
    shown = line;
  };

  const standings: Standing[] = [];
  for (const id of ids) standings.push(await waitFor(home, id, signal, showProgress));
  process.stderr.write(clear);
  const values = standings.map(({ stored, state }) => stored?.outcome ?? state);
  present(options, ids.length === 1 ? values[0] : values, () => standings.map(describeStanding).join('\n\n'));
  if (standings.some(({ stored }) => stored?.outcome.verdict !== 'PASS')) process.exitCode = 1;
}
