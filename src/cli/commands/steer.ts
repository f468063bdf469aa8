import { readQueueStatus, findHome, type Home } from '../../client/home.ts';
import { openRequestOf, readPasted, sendReply } from '../../client/reply.ts';
import { listFailed } from '../../client/retry.ts';
import { decode } from '../../protocol/reading/jsonc.ts';
import { describeProgress, type State } from '../../protocol/state.ts';
import { Fault } from '../../system/errors.ts';
import { oneLine } from '../../system/text.ts';
import { parseSettings, readInput } from '../input.ts';
import { type Common, NO_AGENT, present, warn } from '../output.ts';

interface Options extends Common {
  all?: boolean;
  request?: string;
  text?: string;
  set?: string[];
}

const respond =
  (action: 'approve' | 'reject' | 'answer') =>
  (options: Options, id: string, text?: string): Promise<void> =>
    sendEach(options, [id], (home) => ({ action, text, request_id: options.request ?? openRequestOf(home, id) }));

export const approve = respond('approve');
export const reject = respond('reject');
export const answer = respond('answer');

export async function retry(options: Options, named: string[]): Promise<void> {
  if (Boolean(options.all) === named.length > 0) throw new Fault('usage', 'Name the tasks to retry, or give --all');
  const ids = options.all ? await listFailed(findHome(options.home)) : named;
  await sendEach(options, ids, () => ({ action: 'retry', text: options.text }));
}

export function cancel(options: Options, ids: string[]): Promise<void> {
  return sendEach(options, ids, () => ({ action: 'cancel' }));
}

/** Takes a chat's answer as it was copied, prose and code fence included. */
export async function reply(options: Options, id: string, file = '-'): Promise<void> {
  const text = decode(await readInput(file));
  await sendEach(options, [id], (home) => readPasted(home, id, text, options.request));
}

/** One task that cannot take the reply does not keep it from the others. */
async function sendEach(options: Options, ids: string[], fieldsFor: (home: Home) => object): Promise<void> {
  const home = findHome(options.home);
  const changed = options.set && { options: parseSettings(options.set) };
  const states: State[] = [];
  for (const id of ids) {
    try {
      states.push(await sendReply(home, { ...fieldsFor(home), ...changed, reply_to: id }));
    } catch (error) {
      if (!(error instanceof Fault) || ids.length === 1) throw error;
      warn(`intray: ${oneLine(error.message, 500)}`);
      process.exitCode = 1;
    }
  }
  const brief = states.map(({ task_id, state, verdict }) => ({ task_id, state, verdict }));
  present(options, ids.length === 1 && !options.all ? brief[0] : brief, () =>
    ids.length === 0
      ? 'No task has failed.'
      : states.map((state) => `${oneLine(state.task_id)} ${describeProgress(state)}`).join('\n'),
  );
  if (states.some(({ state }) => state === 'pending') && !readQueueStatus(home).agent_running) warn(NO_AGENT);
}
