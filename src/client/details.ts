import { relative } from 'node:path';
import { narrate } from '../backends/codex/narrate.ts';
import type { GateResult, SignedPlan } from '../protocol/evidence.ts';
import type { Finding } from '../protocol/findings.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { Reply } from '../protocol/reply.ts';
import { settingsAt } from '../protocol/settings.ts';
import { isActive } from '../protocol/state.ts';
import { loadConfigOrDefaults } from '../store/config.ts';
import { type Home, taskPath } from '../store/home.ts';
import { faultRow } from '../store/indexes/rows.ts';
import { listLogs } from '../store/tasks/attempts.ts';
import { readHistory, readTask, requireTask, type Transition } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { readTail, readText, statOf } from '../system/files.ts';
import { clip, plain } from '../system/text.ts';
import { criteriaInForce, judgeCriteria } from '../task/contract.ts';
import { findingsOf } from '../task/doubts.ts';
import { actionsFor, refusalOf } from '../task/replies.ts';
import { lookUp } from './lookup.ts';
import { markSettled } from './status/branches.ts';
import { readCurrentRow } from './status/live-rows.ts';
import { groupOf, type Row } from './status/overview.ts';

export type { Transition };

const LOG_BYTES = 200_000;

/** Everything that a person needs to decide about one task. */
export interface TaskDetails {
  row: Row;
  prompt: string;
  /** What the lead can do now. */
  actions: (Reply['action'] | 'land')[];
  request_id: string | undefined;
  /** A plan or review request, as text to paste into a chat. */
  request_text: string | undefined;
  outcome: Omit<Outcome, 'prompt' | 'diff' | 'reply_schema'> | undefined;
  plan: SignedPlan | null;
  criteria: { id: string; text: string; status?: string; evidence?: string }[];
  gates: GateResult[];
  findings: Finding[];
  history: Transition[];
  logs: string[];
}

export async function readDetails(home: Home, id: string): Promise<TaskDetails> {
  const { folder, state, stored } = lookUp(home, id);
  const outcome = stored && { ...stored.outcome, prompt: undefined, diff: undefined, reply_schema: undefined };
  const rest = {
    outcome,
    request_id: undefined,
    request_text: undefined,
    plan: null,
    actions: [],
    criteria: [],
    gates: [],
    findings: [],
    history: [],
    logs: [],
  };
  if (!state) return { ...rest, row: faultRow(folder, outcome?.reason, outcome?.finished_at ?? ''), prompt: '' };

  const task = readTask(home, folder);
  const settings = settingsAt(task, loadConfigOrDefaults(home), state);
  const row = readCurrentRow(home, folder);
  await markSettled(home, [row]);
  const request = isActive(state) ? null : state.request;
  const criteria = criteriaInForce(settings, state);
  const always = (['retry', 'cancel'] as const).filter(
    (action) => !refusalOf(state, { reply_to: id, action, text: 'any' }, settings),
  );
  return {
    ...rest,
    row,
    prompt: clip(task.prompt, 20_000),
    actions: [
      ...(groupOf(row) === 'land' ? (['land'] as const) : []),
      ...(request ? actionsFor(request) : []),
      ...always.filter((action) => !request || state.state !== 'waiting' || action === 'cancel'),
    ],
    request_id: request?.id,
    request_text: stored?.outcome.kind && readText(stored.path.replace(/[^/]*$/, 'summary.md')),
    plan: state.work.plan,
    criteria: outcome?.review ? judgeCriteria(criteria, outcome.review) : criteria,
    gates: (outcome ?? state.evidence)?.gates?.results ?? [],
    findings: findingsOf(state),
    history: readHistory(home, folder)
      .slice(-200)
      .map((line) => ({ ...line, base: undefined })),
    logs: logsByName(home, folder).map(([name]) => name),
  };
}

/** The end of one of the logs that `TaskDetails` names. */
export function readLogTail(home: Home, id: string, name: string): { text: string; isCut: boolean } {
  const folder = requireTask(home, id);
  const path = new Map(logsByName(home, folder)).get(name);
  if (!path) throw new Fault('unknown_log', `The task has no log "${name}"`);
  const tail = readTail(path, LOG_BYTES);
  const text = name.endsWith('.jsonl')
    ? tail
        .split('\n')
        .flatMap((line) => narrate(line) ?? [])
        .join('\n')
    : tail;
  return { text: plain(text), isCut: (statOf(path)?.size ?? 0) > LOG_BYTES };
}

function logsByName(home: Home, folder: string): [string, string][] {
  return listLogs(home, folder).map((path) => [relative(taskPath(home, folder), path), path]);
}
