import { setTimeout as sleep } from 'node:timers/promises';
import { createLog } from '../agent/log.ts';
import { Config } from '../protocol/config.ts';
import { isObject, readAs } from '../protocol/reading/lenient.ts';
import { findJson } from '../protocol/reading/model-text.ts';
import { Reply } from '../protocol/reply.ts';
import { describeProgress, isActive, type State } from '../protocol/state.ts';
import { Driver } from '../runner/driver.ts';
import type { Services } from '../runner/run.ts';
import { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import { loadConfig } from '../store/config.ts';
import { createHome, type Home } from '../store/home.ts';
import { ensureIndexes } from '../store/indexes/open-tasks.ts';
import { listMail, postMail } from '../store/intake/mailbox.ts';
import { isStaged } from '../store/outbox/outbox.ts';
import { isAgentRunning } from '../store/queue/presence.ts';
import { readState, readTask, requireTask } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { Semaphore } from '../system/semaphore.ts';
import { checkReply, staleRefusal } from '../task/replies.ts';
import { readHandMade } from './status/hand-made.ts';
import { holdInInbox } from './submitting/submit.ts';

const PATIENCE_MS = 15_000;
const logs = new Map<string, ReturnType<typeof createLog>>();

/** The id of the request that the task is waiting on. */
export function openRequestOf(home: Home, id: string): string {
  const state = readState(home, requireTask(home, id));
  if (!state.request || isActive(state)) {
    throw new Fault('invalid_reply', `${id} ${describeProgress(state)}, and has asked nothing`);
  }
  return state.request.id;
}

/** Throws unless the task is still in the state that `seen` names. A reply needs no call, since it carries `seen` itself. */
export function requireUnchanged(home: Home, id: string, seen: string): void {
  const refusal = staleRefusal(readState(home, requireTask(home, id)), seen);
  if (refusal) throw new Fault('invalid', refusal);
}

/** The reply in a chat's answer, which may be a whole reply or a bare plan or review. */
export function readPasted(home: Home, id: string, text: string, requestId?: string): object {
  const pasted = findJson(text);
  if (!isObject(pasted)) {
    throw new Fault(
      'invalid_reply',
      'The text holds no JSON object',
      "The request's summary.md ends with the form of the answer.",
    );
  }
  const { task_id, request } = readState(home, requireTask(home, id));
  const { reply_to = task_id, request_id = requestId, action, ...rest } = pasted;
  if (reply_to !== task_id) throw new Fault('invalid_reply', 'The text answers another task');
  // Without the id, an answer copied from earlier in the chat could pass a commit that it never saw.
  if (!request_id) {
    throw new Fault(
      'invalid_reply',
      `The text has no request_id. If it does answer the open request, add --request ${openRequestOf(home, id)}`,
    );
  }
  const kind = request?.subject.startsWith('plan') ? 'plan' : 'review';
  // A model wrote this, and was asked for a plan or a review. It does not get to approve, or to change the task's options.
  return { reply_to, request_id, action: kind, [kind]: action === undefined ? rest : rest[kind] };
}

/**
 * Drops a reply and sees it applied: by a running agent, or else by this process, which does the bookkeeping and runs
 * no model. A reply that cannot apply is refused here, and leaves no file. Returns the state after it.
 */
export async function sendReply(home: Home, value: unknown): Promise<State> {
  const reply = readAs(Reply, value);
  const folder = requireTask(home, reply.reply_to);
  const config = loadConfig(home);
  const [task, before] = [readTask(home, folder), readState(home, folder)];
  checkReply(task, before, reply, config, before.state === 'done' ? await readHandMade(home, folder) : undefined);

  await ensureIndexes(createHome(home));
  const file = holdInInbox(home, `${reply.action}-${folder}`, reply);
  postMail(home, file, folder);
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(15)) {
    if (!isAgentRunning(home)) await new Driver(bookkeepingServices(home, config), { folder, hasSlot: false }).drive();
    const isWaiting = listMail(home).some(({ key }) => key === file.key);
    const state = readState(home, folder);
    if (!isWaiting && !state.lead.replies.includes(file.key)) {
      throw new Fault(
        'invalid_reply',
        `${state.task_id} moved on before the reply reached it; it ${describeProgress(state)}`,
      );
    }
    if (!isWaiting && !(isActive(state) && state.phase === 'report') && !isStaged(home, folder)) return state;
  }
  throw new Fault('reply_pending', 'The reply is stored, but the agent that holds the task has not applied it yet');
}

/** Bookkeeping runs no command and asks no model, so nobody listens. */
function bookkeepingServices(home: Home, config: Config): Services {
  const log = logs.get(home.root) ?? createLog(home, { echo: false });
  logs.set(home.root, log);
  const [sandbox, gateSlots] = [new CodexSandbox(config), new Semaphore(() => 1)];
  return { home, config, log, sandbox, gateSlots, onEvent() {}, onModelHeard() {} };
}
