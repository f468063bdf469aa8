import { relative } from 'node:path';
import { narrate } from '../backends/codex/narrate.ts';
import { lookUp } from '../client/lookup.ts';
import { type Group, groupOf, GROUPS, type Overview, readOverview } from '../client/overview.ts';
import type { Finding, GateResult } from '../protocol/evidence.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { Reply } from '../protocol/reply.ts';
import { settingsAt } from '../protocol/settings.ts';
import { isActive, type State } from '../protocol/state.ts';
import { loadConfig } from '../store/config.ts';
import { type Home, taskPath } from '../store/home.ts';
import type { Row } from '../store/indexes/ledger.ts';
import { faultRow, readRow } from '../store/indexes/rows.ts';
import { findPatch, listLogs } from '../store/tasks/attempts.ts';
import { readHistory, readTask, requireTask, type Transition } from '../store/tasks/records.ts';
import { Fault } from '../system/errors.ts';
import { readSlice, readTail, readText, statOf } from '../system/files.ts';
import { clip, plain } from '../system/text.ts';
import { criteriaInForce, findingsOf, judgeCriteria } from '../task/contract.ts';
import { actionsFor, refusalOf } from '../task/replies.ts';

const DIFF_BYTES = 2_000_000;
const LOG_BYTES = 200_000;

export interface QueueView extends Omit<Overview, 'groups'> {
  /** `count` and `rows` follow the filter; `total` and `first` do not. */
  groups: { name: Group; count: number; rows: Row[]; total: number; first: Row | undefined }[];
}

export interface TaskView {
  row: Row;
  prompt: string;
  /** What the page may offer. */
  actions: (Reply['action'] | 'land')[];
  request_id: string | undefined;
  /** A plan or review request, as text to paste into a chat. */
  request_text: string | undefined;
  outcome: Omit<Outcome, 'prompt' | 'diff' | 'reply_schema'> | undefined;
  plan: State['work']['plan'];
  criteria: { id: string; text: string; status?: string; evidence?: string }[];
  gates: GateResult[];
  findings: Finding[];
  history: Transition[];
  logs: string[];
}

/** The first rows of each group that match the filter, so that the page's work does not grow with the queue. */
export async function queueView(home: Home, filter: string, limit: number): Promise<QueueView> {
  const { groups, ...queue } = await readOverview(home);
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (row: Row): boolean =>
    words.every((word) =>
      `${row.task_id} ${row.title} ${row.repo} ${row.reason?.message}`.toLowerCase().includes(word),
    );
  return {
    ...queue,
    groups: GROUPS.map((name) => {
      const rows = words.length > 0 ? groups[name].filter(matches) : groups[name];
      return {
        name,
        count: rows.length,
        rows: rows.slice(0, limit),
        total: groups[name].length,
        first: groups[name][0],
      };
    }),
  };
}

export function taskView(home: Home, id: string): TaskView {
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
  const settings = settingsAt(task, loadConfig(home), state);
  const row = readRow(home, folder);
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

export function diffView(home: Home, id: string): { text: string; isCut: boolean } {
  const patch = findPatch(home, requireTask(home, id));
  return {
    text: patch ? readSlice(patch, 0, DIFF_BYTES).toString() : '',
    isCut: (patch ? (statOf(patch)?.size ?? 0) : 0) > DIFF_BYTES,
  };
}

export function logView(home: Home, id: string, name: string): { text: string; isCut: boolean } {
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
