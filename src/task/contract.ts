import { isInstallInput, isLockfile } from '../ecosystems/index.ts';
import { nameGates } from '../gates/names.ts';
import type { Review } from '../protocol/answers.ts';
import type { Gate } from '../protocol/evidence.ts';
import type { Finding } from '../protocol/findings.ts';
import type { Criterion, Scope } from '../protocol/options.ts';
import { numberCriteria, type Settings } from '../protocol/settings.ts';
import type { Base, State } from '../protocol/state.ts';
import { doubtsOf, findingsOf } from './doubts.ts';
import { outOfScope } from './scope.ts';

// What the work is held to. A plan may add to it or narrow it, and never take from it.

/** The task's criteria, then the plan's. A review without any takes the objective as AC1. */
export function criteriaOf(settings: Settings, { work: { plan } }: State): Criterion[] {
  const own = numberCriteria(
    settings.acceptance_criteria.length > 0 ? settings.acceptance_criteria : ['The objective is met in full'],
  );
  const added = plan?.acceptance_criteria.filter(({ text }) => !own.some((criterion) => criterion.text === text)) ?? [];
  const isPlanEnough = settings.acceptance_criteria.length === 0 && added.length > 0;
  return numberCriteria(isPlanEnough ? added : [...own, ...added]);
}

/** What a reviewer judges: the criteria, then the doubts. */
export function criteriaToJudge(settings: Settings, state: State): Criterion[] {
  const own = criteriaOf(settings, state);
  return [...own, ...doubtsOf(state, own)];
}

/** What a review must have judged. The lead has the last word, so its review accepts any doubt that it leaves out. */
export function criteriaFor(by: string, settings: Settings, state: State): Criterion[] {
  return by === 'lead' ? criteriaOf(settings, state) : criteriaToJudge(settings, state);
}

/** The criteria to show a lead: none, unless the task has some or is reviewed. */
export function criteriaInForce(settings: Settings, state: State): Criterion[] {
  if (reviewerOf(settings, state)) return criteriaToJudge(settings, state);
  return settings.acceptance_criteria.length > 0 ? criteriaOf(settings, state) : [];
}

export function scopesOf(settings: Settings, { work: { plan } }: State): Scope[] {
  return [settings.scope, plan?.scope ?? {}];
}

export function strayFiles(settings: Settings, state: State): string[] {
  const files = state.work.change?.files ?? [];
  const scopes = scopesOf(settings, state);
  // intray itself updates the lockfile of a changed manifest, so that needs only not to be denied.
  const hasManifest = files.some((path) => isInstallInput(path) && !isLockfile(path));
  const follows = (path: string): boolean =>
    hasManifest &&
    isLockfile(path) &&
    outOfScope(
      [path],
      scopes.map(({ deny }) => ({ deny })),
    ).length === 0;
  return outOfScope(files, scopes).filter((path) => !follows(path));
}

export function gatesOf(settings: Settings, base: Base | null): Gate[] {
  if (settings.sandbox === 'read-only') return [];
  return settings.gates ? nameGates(settings.gates) : (base?.detected_gates ?? []);
}

/** Who reviews, or null. By default the executor's backend reviews every change, and an answer with criteria or a plan. */
export function reviewerOf({ review, executor, acceptance_criteria }: Settings, { work }: State): string | null {
  if (review !== 'auto') return review === 'none' ? null : review;
  return work.change?.files.length || acceptance_criteria.length > 0 || work.plan ? executor : null;
}

/** What a resolution has lost of either side. With no reviewer to judge it, work that was only altered counts too. */
export function droppedWork(settings: Settings, state: State): Finding[] {
  const isJudged = reviewerOf(settings, state) !== null;
  return findingsOf(state).filter(({ kind }) => kind === 'work_dropped' || (kind === 'work_altered' && !isJudged));
}

/** Work made by hand gets no repair: only the lead may ask a model to change it. */
export function repairBudget(settings: Settings, state: State): number {
  if (state.evidence?.by_hand) return 0;
  return settings.max_repairs ?? (reviewerOf(settings, state) || state.executor.repairs.length > 2 ? 3 : 2);
}

export interface JudgedCriterion extends Criterion {
  status: 'PASS' | 'FAIL' | 'UNCLEAR' | 'MISSING';
  evidence: string;
}

/** What a review says of each criterion. One that is judged twice gets the worse. */
export function judgeCriteria(criteria: Criterion[], review: Review): JudgedCriterion[] {
  const sameId = (a: string, b: string): boolean => a.trim().toLowerCase() === b.trim().toLowerCase();
  return criteria.map((criterion) => {
    const entries = review.criteria.filter(({ id }) => sameId(id, criterion.id));
    const worst =
      entries.find(({ status }) => status === 'FAIL') ??
      entries.find(({ status }) => status === 'UNCLEAR') ??
      entries[0];
    return { ...criterion, status: worst?.status ?? 'MISSING', evidence: worst?.evidence ?? '' };
  });
}

export function unmetCriteria(settings: Settings, state: State): JudgedCriterion[] {
  const review = state.evidence?.review;
  if (!review) return [];
  const required = criteriaFor(review.by, settings, state);
  return judgeCriteria(criteriaToJudge(settings, state), review).filter(
    ({ id, status }) =>
      status !== 'PASS' && (status !== 'MISSING' || required.some((criterion) => criterion.id === id)),
  );
}

/** What makes a review unusable, as opposed to unfavourable. */
export function flawIn(criteria: Criterion[], review: Review): string | null {
  const missing = judgeCriteria(criteria, review).filter(({ status }) => status === 'MISSING');
  return review.verdict === 'PASS' && missing.length > 0
    ? `The verdict is PASS, but ${missing.map(({ id }) => id).join(', ')} was not judged`
    : null;
}
