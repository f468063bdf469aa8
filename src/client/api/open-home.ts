import { nameForPrompt } from '../../protocol/names.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import type { State } from '../../protocol/state.ts';
import { Fault, type FaultCode } from '../../system/errors.ts';
import { expandPath } from '../../system/files.ts';
import { readDiff } from '../diff.ts';
import { findHome, type Home } from '../home.ts';
import { landByIds } from '../land.ts';
import { lookUp, waitFor } from '../lookup.ts';
import { sendReply } from '../reply.ts';
import { readOverview } from '../status/overview.ts';
import { attachFromHere } from '../submitting/attach.ts';
import { submitTasks } from '../submitting/submit.ts';
import type { Client, Outcome, Task, TaskState, WaitOptions } from './types.ts';

/** Opens the home at `dir`, or else the one that the CLI would use. Nothing is made or started, so nothing needs closing. */
export function openHome(dir?: string): Client {
  const home = findHome(dir);
  return {
    path: home.root,
    // The result is a list exactly when the argument is, which an implementation cannot say in its own type.
    submit: ((tasks: Task | readonly Task[]) => submit(home, tasks)) as Client['submit'],
    wait: (id, options = {}) => wait(home, id, options),
    async reply(to, reply) {
      const address =
        typeof to === 'string' ? { reply_to: to } : { reply_to: to.task_id, request_id: to.request_id ?? undefined };
      const request_id = reply.request_id ?? address.request_id;
      return documentedState(
        await sendReply(home, { ...reply, ...address, request_id }).catch(rethrowAs('invalid_reply')),
      );
    },
    async status(id) {
      const { state, stored, pull_request } = lookUp(home, id);
      return {
        state: state ? documentedState(state) : null,
        outcome: stored ? (stored.outcome as Outcome) : null,
        ...(pull_request && { pull_request }),
      };
    },
    diff: (id) => readDiff(home, id),
    overview: () => readOverview(home),
    land: (ids, options = {}) => landByIds(home, ids === 'all' ? ids : [ids].flat(), options),
  };
}

async function submit(home: Home, given: Task | readonly Task[]): Promise<string | string[] | undefined> {
  // A caller without types may pass anything; `submitTasks` says what is wrong with it.
  const tasks = attachFromHere([given].flat()).map((task: unknown) =>
    isObject(task) && typeof task.repo === 'string' && task.repo ? { ...task, repo: expandPath(task.repo, '.') } : task,
  );
  const [first] = tasks;
  const name = nameForPrompt(isObject(first) && typeof first.prompt === 'string' ? first.prompt : '');
  const isList = Array.isArray(given);
  const ids = (await submitTasks(home, name, isList ? tasks : (first ?? null)).catch(rethrowAs('invalid_task'))).map(
    ({ task_id }) => task_id,
  );
  return isList ? ids : ids[0];
}

async function wait(
  home: Home,
  id: string,
  { signal = new AbortController().signal, onProgress }: WaitOptions,
): Promise<Outcome> {
  signal.throwIfAborted();
  let reported = '';
  const { stored } = await waitFor(home, id, signal, (state) => {
    const current = documentedState(state);
    if (JSON.stringify(current) !== reported) onProgress?.(current);
    reported = JSON.stringify(current);
  }).finally(() => signal.throwIfAborted());
  // Only an abort ends the wait without an outcome.
  return stored?.outcome as Outcome;
}

/** The readers of files call any malformed value `invalid`. A caller gets the code that a rejected file would have. */
function rethrowAs(code: FaultCode): (error: unknown) => never {
  return (error) => {
    throw error instanceof Fault && error.code === 'invalid'
      ? new Fault(code, error.message, error.cure, { cause: error })
      : error;
  };
}

/** Leaves out the agent's own fields, which may change in any release. */
function documentedState(stored: State): TaskState {
  const { task_id, state, phase, progress, attempt, verdict, reason, waiting_for, activity } = stored;
  const { accepted_at, started_at, updated_at, finished_at, owner, command, worker } = stored;
  return {
    task_id,
    state,
    phase,
    progress,
    attempt,
    verdict,
    reason: reason && { code: reason.code, message: reason.message },
    waiting_for,
    accepted_at,
    started_at,
    updated_at,
    finished_at,
    owner,
    command,
    worker,
    activity,
  };
}
