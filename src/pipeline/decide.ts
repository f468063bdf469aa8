import { isNewFailure } from '../gates/judge.ts';
import { describeFinding, type GateResult } from '../protocol/evidence.ts';
import type { Settings } from '../protocol/settings.ts';
import { commitOf, type Request, type State, tokensUsed } from '../protocol/state.ts';
import { oneLine, plural, someOf } from '../system/text.ts';
import { criteriaOf, judgeCriteria, repairBudget, reviewerOf, strayFiles, weakenedChecks } from './contract.ts';
import { consult, enter, instruct, park, pass, stop } from './moves.ts';

/**
 * The life of a task, top to bottom: the first thing that is missing or wrong is the next step. It reads only the
 * stored state, so it is also the whole of recovery. A PASS is what is left when nothing else applies.
 */
export function decide(state: State, settings: Settings): State {
  const { plan, result, gates, review } = state;
  const allows = (rule: Settings['allow'][number]): boolean => settings.allow.includes(rule);
  const needs = (approval: Settings['require_approval'][number]): boolean =>
    settings.require_approval.includes(approval);
  const isApproved = (subject: Request['subject'], commit: string | null = null): boolean =>
    state.approvals.some((given) => given.subject === subject && given.commit === commit);

  const spend = (step: State): State => {
    const used = tokensUsed(state);
    if (step.phase === 'report' || used < (settings.max_tokens ?? Infinity)) return step;
    return stop(state, {
      code: 'budget_exceeded',
      message: `The task has used ${plural(used, 'token')} of its ${settings.max_tokens}`,
    });
  };
  const canRepair = !state.stuck && state.repairs.length < repairBudget(settings, state);
  const repair = (code: string): State =>
    spend(enter({ ...instruct(state, 'repair', code, null), repairs: [...state.repairs, code] }, 'execute'));
  const repairOrStop = (code: string, message: string): State =>
    canRepair ? repair(code) : stop(state, { code, message });
  const mayAskOnce = (code: string): boolean =>
    state.repairs.length < repairBudget(settings, state) && !state.repairs.includes(code);

  // Before the work
  if (needs('start') && !isApproved('start')) return park(state, 'start', 'The task needs approval to start', []);
  if (!state.base) return enter(state, 'prepare');
  if (settings.plan !== 'none' && !plan)
    return spend(consult(state, 'plan', settings.plan, settings.reply_timeout_seconds));
  if (plan?.questions.length && !isApproved('plan_questions'))
    return park(state, 'plan_questions', 'The planner has questions', plan.questions);
  if (plan && (needs('plan') || plan.approval_gates.length > 0) && !isApproved('plan_approval')) {
    return park(state, 'plan_approval', 'The plan needs approval', plan.approval_gates);
  }
  if (state.instruction || !result) return spend(enter(state, 'execute'));

  // What the executor says of it
  if (result.approval_needed.length > 0)
    return park(state, 'action', 'The executor asks for approval', [...result.approval_needed, ...result.questions]);
  if (result.questions.length > 0 || result.status === 'NEEDS_HUMAN') {
    return park(
      state,
      'executor_questions',
      'The executor has questions',
      result.questions.length > 0 ? result.questions : [result.summary],
    );
  }
  const remaining = oneLine(result.unresolved_issues.join('; ') || result.summary, 1000);
  if (result.status === 'BLOCKED') return repairOrStop('executor_blocked', `The executor is blocked: ${remaining}`);

  // What git and the gates say
  const needsChange = settings.sandbox !== 'read-only' && !allows('no_changes');
  if (needsChange && !state.change?.files.length)
    return stop(state, { code: 'no_changes', message: 'The executor changed nothing' });
  const stray = strayFiles(settings, state);
  if (stray.length > 0) return repairOrStop('out_of_scope', `Changed outside the scope: ${someOf(stray)}`);
  if (!gates) return enter(state, 'gates');
  const broken = gates.results.find(isNewFailure);
  if (broken) return repairOrStop('gates_failed', describeFailure(broken));
  const weakened = allows('check_changes') || isApproved('check_changes', commitOf(state)) ? [] : weakenedChecks(state);
  if (weakened.length > 0 && mayAskOnce('check_changes')) return repair('check_changes');
  const stillRed = allows('preexisting_failures') ? [] : gates.results.filter(({ passed }) => !passed);
  if (stillRed.length > 0 && mayAskOnce('preexisting_failures')) return repair('preexisting_failures');
  if (result.status === 'PARTIAL') return repairOrStop('executor_partial', `The executor did not finish: ${remaining}`);
  if (state.output_problem)
    return repairOrStop('output_invalid', `The answer does not fit output_schema: ${state.output_problem}`);
  if (stillRed.length > 0) {
    const failures = someOf(
      stillRed.flatMap(({ baseline }) => baseline?.preexisting ?? []),
      5,
    );
    return stop(state, {
      code: 'preexisting_failures',
      message: `Nothing new fails, but these fail on the base too: ${failures}`,
    });
  }

  // What the reviewer says
  const reviewer = reviewerOf(settings, state);
  if (reviewer && !review) return spend(consult(state, 'review', reviewer, settings.reply_timeout_seconds));
  if (reviewer && review) {
    const unmet = judgeCriteria(criteriaOf(settings, state), review).filter(({ status }) => status !== 'PASS');
    const why = oneLine(
      [...unmet.map(({ id, status, evidence }) => `${id} ${status} ${evidence}`.trim()), review.repair_request]
        .filter(Boolean)
        .join('; '),
      1000,
    );
    if (review.verdict === 'NEEDS_HUMAN' || (review.verdict === 'PASS' && review.questions.length > 0)) {
      return park(
        state,
        'review_questions',
        'The reviewer has questions',
        review.questions.length > 0 ? review.questions : [why || 'How should this be judged?'],
      );
    }
    if (review.verdict === 'BLOCKED')
      return stop(state, { code: 'review_blocked', message: `The reviewer could not judge the work: ${why}` });
    if (review.verdict === 'FAIL' || review.criteria.some(({ status }) => status === 'FAIL'))
      return repairOrStop('review_failed', `The review failed: ${why}`);
    if (review.unseen.length > 0)
      return stop(state, {
        code: 'review_partial',
        message: `The diff is too large to review whole. Not seen: ${someOf(review.unseen)}`,
      });
    if (review.verdict === 'PARTIAL' || unmet.length > 0)
      return repairOrStop('review_partial', `The review passed only part: ${why}`);
  }

  // What only the lead can say
  if (weakened.length > 0)
    return park(state, 'check_changes', 'The checks are weaker than on the base', weakened.map(describeFinding));
  if (needs('result') && !isApproved('result', commitOf(state)))
    return park(state, 'result', 'The result needs approval', []);
  return pass(state);
}

function describeFailure({ name, timed_out, exit_code, baseline }: GateResult): string {
  const how = timed_out ? 'timed out' : exit_code === null ? 'was killed' : 'failed';
  return `The ${name} gate ${how}${baseline?.new.length ? `: ${someOf(baseline.new, 3)}` : ''}`;
}
