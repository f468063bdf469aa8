import type { Result } from '../protocol/answers.ts';
import type { Gates, SignedPlan, SignedReview } from '../protocol/evidence.ts';
import type { Outcome } from '../protocol/outcome.ts';
import type { Reply } from '../protocol/reply.ts';
import { settingsAt } from '../protocol/settings.ts';
import { attemptsMade, type Base, evidenceOf, isActive } from '../protocol/state.ts';
import type { Attachment } from '../protocol/task.ts';
import { loadConfigOrDefaults } from '../store/config.ts';
import type { Home } from '../store/home.ts';
import { faultRow } from '../store/indexes/rows.ts';
import { readTask } from '../store/tasks/records.ts';
import { readText } from '../system/files.ts';
import { clip } from '../system/text.ts';
import { criteriaInForce } from '../task/contract.ts';
import { actionsFor, refusalOf, seenOf } from '../task/replies.ts';
import { lookUp } from './lookup.ts';
import { groupOf, type Row } from './status/overview.ts';
import { readPlacedRow } from './status/placed-row.ts';
import { type Judgements, judgementsOf } from './story/judgements.ts';
import { storyVersion } from './story/story.ts';

/** Everything that a person needs to decide about one task. */
export interface TaskDetails extends Judgements {
  row: Row;
  prompt: string;
  /** What the lead can do now. */
  actions: (Reply['action'] | 'land')[];
  /** Names the state shown here. An action sends it back, and is refused if the task has changed. */
  seen: string;
  request_id: string | undefined;
  /** A plan or review request, as text to paste into a chat. */
  request_text: string | undefined;
  outcome: Omit<Outcome, 'prompt' | 'diff' | 'reply_schema'> | undefined;
  plan: SignedPlan | null;
  /** What the executor, the gates and the reviewer have said of the work as it is now. */
  result?: Result | null;
  gates?: Gates | null;
  review?: SignedReview | null;
  base?: Pick<Base, 'branch' | 'commit' | 'dependencies'>;
  attachments: Attachment[];
  attempts: number;
  /** Changes when the task's story does. A rejected file has none. */
  story_version?: string;
  config_problem?: string;
}

export async function readDetails(home: Home, id: string): Promise<TaskDetails> {
  const { folder, state, stored } = lookUp(home, id);
  const outcome = stored && { ...stored.outcome, prompt: undefined, diff: undefined, reply_schema: undefined };
  const rest = {
    outcome,
    seen: state ? seenOf(state) : (outcome?.finished_at ?? ''),
    request_id: undefined,
    request_text: undefined,
    plan: null,
    actions: [],
    criteria: [],
    doubts: [],
    notes: [],
    attachments: [],
    attempts: 0,
  };
  if (!state) return { ...rest, row: faultRow(folder, outcome?.reason, outcome?.finished_at ?? ''), prompt: '' };

  const task = readTask(home, folder);
  const { config, fault } = loadConfigOrDefaults(home);
  const settings = settingsAt(task, config, state);
  const row = await readPlacedRow(home, folder);
  const request = isActive(state) ? null : state.request;
  const { result, gates, review } = outcome ?? evidenceOf(state) ?? {};
  const { base } = state.work;
  const always = (['retry', 'cancel'] as const).filter(
    (action) => !refusalOf(state, { reply_to: id, action, text: 'any' }, settings),
  );
  return {
    ...rest,
    row,
    prompt: clip(task.prompt, 200_000),
    actions: [
      ...(groupOf(row) === 'land' ? (['land'] as const) : []),
      ...(request ? actionsFor(request) : []),
      ...always.filter((action) => !request || state.state !== 'waiting' || action === 'cancel'),
    ],
    request_id: request?.id,
    request_text: stored?.outcome.kind && readText(stored.path.replace(/[^/]*$/, 'summary.md')),
    plan: state.work.plan,
    ...judgementsOf(state, outcome?.acceptance_criteria ?? criteriaInForce(settings, state), review),
    result,
    gates,
    review,
    base: base ? { branch: base.branch, commit: base.commit, dependencies: base.dependencies } : undefined,
    attachments: task.accepted.attachments ?? [],
    attempts: attemptsMade(state),
    story_version: storyVersion(home, folder, state),
    config_problem: fault,
  };
}
