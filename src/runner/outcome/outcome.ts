import { sumUsage } from '../../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { jsonSchemaNamed } from '../../protocol/json-schema.ts';
import { Outcome } from '../../protocol/outcome.ts';
import type { Settings } from '../../protocol/settings.ts';
import { attemptsMade, commitOf, evidenceOf, secondsRun, type State } from '../../protocol/state.ts';
import { cureForHidden } from '../../sandbox/hidden-paths.ts';
import { pathsOfCopies } from '../../store/tasks/attachments.ts';
import { paragraphs, plural } from '../../system/text.ts';
import { criteriaInForce } from '../../task/contract.ts';
import { findingsOf, findingsWeighing } from '../../task/doubts.ts';
import { withJudgement } from '../../task/evidence.ts';
import { findUnsaved } from '../../workspace/pool.ts';
import type { Question } from '../requests.ts';
import type { TaskRun } from '../run.ts';
import { nextSteps } from './next-steps.ts';
import { reasonWithPins, unmetPins } from './unmet-pins.ts';

export function outcomeOf(run: TaskRun, final: State, question: Question | undefined): Outcome {
  const { settings, task } = run;
  const commit = commitOf(final);
  // Evidence about an earlier commit, kept for a repair that was cut short, says nothing of this one.
  const state = evidenceOf(final) ? final : withJudgement(final, final.evidence?.commit, { gates: null, review: null });
  const { request } = state;
  const reason = reasonWithPins(state);
  return Outcome.parse({
    schema_version: SCHEMA_VERSION,
    task_id: state.task_id,
    state: state.state,
    verdict: state.verdict,
    summary:
      (reason
        ? paragraphs(reason.message, 'cure' in reason && reason.cure, describeUnsaved(run))
        : state.evidence?.result?.summary) || 'Passed',
    metadata: task.metadata,
    attachments: pathsOfCopies(run.path, task),
    repo: task.repo,
    base_commit: state.work.base?.commit,
    branch: state.work.branch?.commit === commit ? state.work.branch.name : null,
    commit,
    files_modified: state.work.change?.files,
    diffstat: state.work.change?.diffstat,
    acceptance_criteria: criteriaInForce(settings, state),
    gates: state.evidence?.gates ?? undefined,
    plan: state.work.plan,
    result: state.evidence?.result,
    review: state.evidence?.review,
    output: state.evidence?.output,
    findings: findingsOf(state),
    not_verified: notVerified(settings, state),
    attempts: attemptsMade(state),
    executor: state.executor.backend,
    handovers: state.executor.handovers,
    usage: sumUsage(Object.values(state.usage)),
    worker: state.worker,
    started_at: state.started_at,
    finished_at: state.updated_at,
    seconds: secondsRun(state),
    ...(reason && {
      reason,
      questions: request?.questions ?? [],
      next_steps: nextSteps(run.services.home, settings, state),
      request_id: request?.id ?? null,
    }),
    ...(question && {
      kind: request?.subject,
      objective: task.prompt,
      diff: question.diff,
      prompt: question.prompt,
      reply_schema: jsonSchemaNamed('reply'),
    }),
  });
}

/** Edits stay in their workspace when git was stopped before it could commit them. */
function describeUnsaved({ repo, path }: TaskRun): string | undefined {
  const folder = findUnsaved(repo, path);
  return folder && `Some edits are in no commit yet. They are kept in ${folder}, and a retry commits them.`;
}

/** What the verdict does not rest on. */
function notVerified(settings: Settings, state: State): string[] {
  const { gates, review } = state.evidence ?? {};
  const weakened = findingsWeighing('weakening', state).length > 0 && state.verdict === 'PASS';
  const doubts = findingsWeighing('doubt', state).length;
  const notes = [
    ...unmetPins(state),
    !gates && 'The gates have not judged this work.',
    gates?.overall === 'SKIP' && 'No gate ran.',
    gates?.overall === 'PASS' &&
      !gates.results.some(({ tests }) => tests && tests.passed > 0) &&
      'No gate reported a passing test.',
    gates?.gated?.packages &&
      'The packages that the change does not reach were not gated. `intray land` runs the whole suite.',
    !review &&
      `Nobody reviewed the work against ${settings.acceptance_criteria.length > 0 ? 'its criteria' : 'the objective'}.`,
    !review && doubts > 0 && `Nobody judged ${plural(doubts, 'doubt')} among the findings.`,
    review?.unseen.length && `The reviewer did not see: ${review.unseen.join(', ')}.`,
    settings.allow.includes('no_changes') &&
      !state.work.change?.files.length &&
      'Nothing changed, which "allow" permits (no_changes).',
    settings.allow.includes('preexisting_failures') &&
      gates?.results.some(({ baseline }) => baseline?.only_preexisting) &&
      'Failures that the base has too are permitted by "allow" (preexisting_failures). What such a gate would run after its failure has not run.',
    weakened &&
      (settings.allow.includes('check_changes')
        ? 'The checks were changed, which "allow" permits (check_changes).'
        : 'The checks were changed, and the lead approved that.'),
    settings.sandbox === 'danger-full-access' && 'Nothing ran in a sandbox.',
    state.executor.hidden_paths.length > 0 &&
      `A command of the model's failed. ${cureForHidden(state.executor.hidden_paths)}`,
    ...(gates?.not_verified ?? []),
    ...(settings.sandbox === 'read-only' ? [] : (state.work.base?.not_run ?? [])),
  ];
  return notes.filter((note) => typeof note === 'string');
}
