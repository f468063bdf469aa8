import type { Clash } from '../../protocol/clash.ts';
import type { Gate } from '../../protocol/evidence.ts';
import type { LandResult } from '../../protocol/landing.ts';
import type { GateSpec } from '../../protocol/options.ts';
import { backendsOf } from '../../protocol/settings.ts';
import type { Task } from '../../protocol/task.ts';
import { newKey } from '../../store/handover.ts';
import { type Home, taskPath } from '../../store/home.ts';
import { acceptNamed } from '../../store/intake/accept.ts';
import { pathsOfCopies } from '../../store/tasks/attachments.ts';
import { readState, readTask } from '../../store/tasks/records.ts';
import { clip, fenced, paragraphs, section, someOf } from '../../system/text.ts';
import { hold } from '../../workspace/holds.ts';
import { type Candidate, changeOf } from '../candidate.ts';
import { distinctGates } from '../trial.ts';

const LONGEST_OBJECTIVE = 8000;
/** The prompt gives the objectives of only this many of the tasks on the other side. */
const MOST_OBJECTIVES = 8;

export interface Misfit {
  candidate: Candidate;
  /** Why it was left out of the stack. */
  outcome: LandResult;
  /** The stacked tasks that it clashes with. */
  partners: Candidate[];
  /** All the tasks whose work is in `onto`. */
  stacked: Candidate[];
  onto: string;
  tip: string;
}

/** Queues a task under the misfit's own options, to make its change again on top of the stack. */
export async function queueResolution(
  home: Home,
  id: string,
  misfit: Misfit,
  maxTokens: number | undefined,
): Promise<void> {
  const { candidate, outcome, partners, onto, tip } = misfit;
  const { accepted, ...original } = readTask(home, candidate.folder);
  const clash: Clash = {
    task_id: candidate.id,
    commit: candidate.commit,
    ...changeOf(candidate),
    onto,
    branch: candidate.branch,
    tip,
    with: [
      ...(candidate.resolution?.with ?? []).filter(({ task_id }) => !outcome.with.includes(task_id)),
      ...partners.map(({ id: task_id, commit }) => ({ task_id, commit })),
    ],
    conflicts: outcome.files ?? [],
  };
  const { scope, require_approval, executor, review, fallback } = candidate.settings;
  const sides = [candidate, ...partners.filter(({ repo }) => repo.folder === candidate.repo.folder)];
  const task: Task = {
    ...original,
    ...readState(home, candidate.folder).lead.options,
    task_id: id,
    prompt: describeClash(home, misfit),
    attachments: pathsOfCopies(taskPath(home, candidate.folder), { accepted }),
    acceptance_criteria: criteriaFor(misfit),
    gates: sides.some(({ settings }) => settings.gates) ? distinctGates(sides).map(specOf) : undefined,
    // Mending a joint failure may take an edit to the other side's files.
    scope: { deny: scope.deny },
    require_approval: require_approval.filter((subject) => subject === 'result'),
    allow: [...new Set([...candidate.settings.allow, 'no_changes' as const])],
    plan: 'none',
    // These are the backends that the stack was checked against, whatever the config says later.
    executor,
    review,
    fallback,
    depends_on: [],
    max_tokens: maxTokens,
    base: undefined,
    not_before: undefined,
    output_schema: undefined,
    metadata: undefined,
  };
  const { folder } = acceptNamed(home, { task, location: accepted.location, resolves: clash }, id, newKey());
  await hold({ repo: candidate.repo, path: taskPath(home, folder) }, 'commit-0', onto);
}

/** A resolution shows the whole stack to its backends. Says why not, if a stacked task does not name one of them. */
export function whyWithheld({ candidate, stacked }: Misfit): string | undefined {
  for (const backend of backendsOf({ ...candidate.settings, plan: 'none' })) {
    const ids = stacked.filter(({ settings }) => !backendsOf(settings).includes(backend)).map(({ id }) => id);
    if (ids.length > 0) {
      return `A resolution would show ${backend} the work of ${someOf(ids, 3)}, where that backend is not named`;
    }
  }
  return undefined;
}

function describeClash(home: Home, { candidate, outcome, partners }: Misfit): string {
  const { id, branch } = candidate;
  const objective = ({ id: name, folder }: Candidate): string => {
    const words = paragraphs(readTask(home, folder).prompt, ...readState(home, folder).lead.notes);
    return section(`The objective of ${name}`, fenced(clip(words, LONGEST_OBJECTIVE)));
  };
  return paragraphs(
    `Fit ${id} together with ${someOf(outcome.with, 3) || branch}`,
    `The work of ${id} passed by itself. Since then other work has come before it, on the branch ${branch}. Make the two hold together, and keep all that each of them does. If the objectives contradict each other, ask which is to win.`,
    outcome.files
      ? `Git's merge conflicts in: ${someOf(outcome.files, 50)}. Between its markers the branch's side comes first, and then that of ${id}. A file without markers was deleted by one side, or is binary. Leave lockfiles alone; they are brought up to date for you.`
      : `Git merges the two, but the result is broken. ${outcome.detail}. Mend the cause, and weaken no test.`,
    objective(candidate),
    ...partners.slice(0, MOST_OBJECTIVES).map(objective),
  );
}

function criteriaFor({ candidate, partners }: Misfit): string[] {
  // Criteria would make a task that has no review report that nobody judged them.
  if (candidate.settings.review === 'none') return [];
  return [
    ...[candidate, ...partners.slice(0, MOST_OBJECTIVES)].map(
      ({ id }) => `The objective of ${id} is still met in full`,
    ),
    `Nothing else that ${candidate.branch} already has is lost or undone`,
  ];
}

function specOf({ name, kind, command, cwd, env, timeout_seconds }: Gate): GateSpec {
  return { name, kind, command, cwd, env, timeout_seconds };
}
