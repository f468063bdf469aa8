import { describeUnnamed } from '../gates/control/causes.ts';
import { failsAlike, isNewFailure } from '../gates/judge.ts';
import type { GateResult } from '../protocol/evidence.ts';
import { describeFinding } from '../protocol/findings.ts';
import type { Request } from '../protocol/lifecycle.ts';
import type { EndingCode, ProblemCode } from '../protocol/reasons.ts';
import type { Settings } from '../protocol/settings.ts';
import { type ActiveState, commitOf, type Evidence, evidenceOf, type State, tokensUsed } from '../protocol/state.ts';
import { describeExit, oneLine, plural, someOf } from '../system/text.ts';
import { criteriaFor, droppedWork, flawIn, repairBudget, reviewerOf, strayFiles, unmetCriteria } from './contract.ts';
import { findingsWeighing } from './doubts.ts';
import { amend } from './facts.ts';
import { fallBack } from './fallback.ts';
import { askLead, consult, enter, instruct, pass, stop } from './moves.ts';

const NO_PROGRESS =
  'The last repair made no progress, so no other was tried. Retry with a note on what to do differently.';

/**
 * The life of a task, top to bottom: the first thing that is missing or wrong is the next step. It reads only the
 * stored state, so it is also the whole of recovery. A PASS is what is left when nobody has anything against it.
 */
export function decide(state: ActiveState, settings: Settings): ActiveState {
  const step = beforeTheWork(state, settings) ?? judgeTheWork(state, settings) ?? pass(state);
  const used = tokensUsed(state);
  const asksModel = step.phase === 'plan' || step.phase === 'execute' || step.phase === 'review';
  if (!asksModel || used < (settings.max_tokens ?? Infinity)) return step;
  const message = `The task has used ${plural(used, 'token')} of its ${settings.max_tokens}`;
  return stop(state, { code: 'budget_exceeded', message });
}

function beforeTheWork(state: ActiveState, settings: Settings): ActiveState | undefined {
  const { base, plan, commits, adopting } = state.work;
  const { require_approval } = settings;
  if (require_approval.includes('start') && !isApproved(state, 'start')) {
    return askLead(state, 'start', 'The task needs approval to start', []);
  }
  if (!base || adopting || (base.resolves && commits.length === 0)) return enter(state, 'prepare');
  if (!plan) {
    return settings.plan === 'none' ? undefined : consult(state, 'plan', settings.plan, settings.reply_timeout_seconds);
  }
  if (plan.questions.length > 0 && !isApproved(state, 'plan_questions')) {
    return askLead(state, 'plan_questions', 'The planner has questions', plan.questions);
  }
  if ((require_approval.includes('plan') || plan.approval_gates.length > 0) && !isApproved(state, 'plan_approval')) {
    return askLead(state, 'plan_approval', 'The plan needs approval', plan.approval_gates);
  }
  return undefined;
}

function judgeTheWork(state: ActiveState, settings: Settings): ActiveState | undefined {
  const evidence = evidenceOf(state);
  if (state.executor.instruction || !evidence) return enter(state, 'execute');
  return (
    checkExecutor(state, evidence, settings) ??
    checkResolution(state, settings) ??
    checkDiff(state, settings) ??
    checkContent(state, settings) ??
    checkGates(state, evidence, settings) ??
    checkReview(state, evidence, settings) ??
    checkApprovals(state, settings)
  );
}

function checkExecutor(state: ActiveState, evidence: Evidence, settings: Settings): ActiveState | undefined {
  const { status, summary, questions, approval_needed } = evidence.result;
  if (approval_needed.length > 0) {
    return askLead(state, 'action', 'The executor asks for approval', [...approval_needed, ...questions]);
  }
  if (questions.length > 0 || status === 'NEEDS_HUMAN') {
    return askLead(
      state,
      'executor_questions',
      'The executor has questions',
      questions.length > 0 ? questions : [summary],
    );
  }
  if (status === 'BLOCKED') {
    return repairOrStop(state, settings, 'executor_blocked', `The executor is blocked: ${whatIsLeft(evidence)}`);
  }
  return undefined;
}

function checkResolution(state: ActiveState, settings: Settings): ActiveState | undefined {
  const dropped = droppedWork(settings, state);
  if (dropped.length === 0 || isApproved(state, 'work_dropped', commitOf(state))) return undefined;
  if (mayAsk(state, settings, 'work_dropped')) return repair(state, 'work_dropped');
  return askLead(state, 'work_dropped', "The resolution does not keep both sides' work", dropped.map(describeFinding));
}

function checkDiff(state: ActiveState, settings: Settings): ActiveState | undefined {
  const needsChange = settings.sandbox !== 'read-only' && !settings.allow.includes('no_changes');
  if (needsChange && !state.work.change?.files.length) {
    const said = oneLine(state.evidence?.result.summary ?? '', 1000);
    return giveUp(state, settings, 'no_changes', `The executor changed nothing${said && `. It said: ${said}`}`);
  }
  const stray = strayFiles(settings, state);
  if (stray.length > 0) {
    return repairOrStop(state, settings, 'out_of_scope', `Changed outside the scope: ${someOf(stray)}`);
  }
  return undefined;
}

/** This comes before the gates and the review, whose output and prompt would carry a secret further. */
function checkContent(state: ActiveState, settings: Settings): ActiveState | undefined {
  const content = findingsWeighing('content', state);
  if (content.length === 0 || isApproved(state, 'content', commitOf(state))) return undefined;
  if (mayAsk(state, settings, 'risky_content')) return repair(state, 'risky_content');
  return askLead(state, 'content', 'The commit holds a secret or a very large file', content.map(describeFinding));
}

function checkGates(state: ActiveState, evidence: Evidence, settings: Settings): ActiveState | undefined {
  const { gates, result, output_problem } = evidence;
  if (!gates) return enter(state, 'gates');
  const broken = gates.results.find(isNewFailure);
  if (broken) return repairOrStop(state, settings, 'gates_failed', describeFailure(broken));

  const isAllowed = settings.allow.includes('preexisting_failures');
  const stillRed = gates.results.filter((gate) => failsAlike(gate) || (!gate.passed && !isAllowed));
  if (stillRed.length > 0 && mayAsk(state, settings, 'preexisting_failures')) {
    return repair(state, 'preexisting_failures');
  }
  const unnamed = stillRed.find(failsAlike);
  if (unnamed) {
    const { name, baseline, log } = unnamed;
    return stop(state, { code: 'gate_fails_on_base', ...describeUnnamed(name, baseline?.cause ?? '', log) });
  }

  if (evidence.result_form === 'missing') {
    const message = `The executor gave no result, also when asked again. It said: ${oneLine(result.summary, 1000) || 'nothing'}`;
    return giveUp(state, settings, 'executor_partial', message);
  }
  if (result.status === 'PARTIAL') {
    return repairOrStop(state, settings, 'executor_partial', `The executor did not finish: ${whatIsLeft(evidence)}`);
  }
  if (output_problem) {
    return repairOrStop(state, settings, 'output_invalid', `The answer does not fit output_schema: ${output_problem}`);
  }
  if (stillRed.length === 0) return undefined;
  const failures = stillRed.flatMap(({ baseline }) => baseline?.preexisting ?? []);
  const message = `Nothing new fails, but these fail on the base too: ${someOf(failures, 5)}`;
  return stop(state, { code: 'preexisting_failures', message });
}

function checkReview(state: ActiveState, evidence: Evidence, settings: Settings): ActiveState | undefined {
  const reviewer = reviewerOf(settings, state);
  if (!reviewer) return undefined;
  // A review that has not judged each doubt was given before they were known.
  if (!evidence.review || flawIn(criteriaFor(evidence.review.by, settings, state), evidence.review)) {
    return consult(state, 'review', reviewer, settings.reply_timeout_seconds);
  }
  const { verdict, criteria, questions, repair_request, unseen } = evidence.review;
  const unmet = unmetCriteria(settings, state).map(({ id, status, evidence: seen }) =>
    `${id} ${status} ${seen}`.trim(),
  );
  const why = oneLine([...unmet, repair_request].filter(Boolean).join('; '), 1000);

  if (verdict === 'NEEDS_HUMAN' || (verdict === 'PASS' && questions.length > 0)) {
    const asked = questions.length > 0 ? questions : [why || 'How should this be judged?'];
    return askLead(state, 'review_questions', 'The reviewer has questions', asked);
  }
  if (verdict === 'BLOCKED') {
    return stop(state, { code: 'review_blocked', message: `The reviewer could not judge the work: ${why}` });
  }
  if (verdict === 'FAIL' || criteria.some(({ status }) => status === 'FAIL')) {
    return repairOrStop(state, settings, 'review_failed', `The review failed: ${why}`);
  }
  if (unseen.length > 0) {
    const message = `The diff is too large to review whole. Not seen: ${someOf(unseen)}`;
    return stop(state, { code: 'review_partial', message });
  }
  if (verdict === 'PARTIAL' || unmet.length > 0) {
    return repairOrStop(state, settings, 'review_partial', `The review passed only part: ${why}`);
  }
  return undefined;
}

function checkApprovals(state: ActiveState, settings: Settings): ActiveState | undefined {
  const changes = unapprovedChanges(state, settings);
  if (changes.length > 0) {
    return askLead(state, 'check_changes', 'The checks were changed in a way that only the lead can accept', changes);
  }
  if (settings.require_approval.includes('result') && !isApproved(state, 'result', commitOf(state))) {
    return askLead(state, 'result', 'The result needs approval', []);
  }
  return undefined;
}

/** For a problem that the executor may rightly leave as it is, so that it is asked only once. */
function mayAsk(state: State, settings: Settings, code: ProblemCode): boolean {
  const { repairs } = state.executor;
  return repairs.length < repairBudget(settings, state) && !repairs.includes(code);
}

function repairOrStop(
  state: ActiveState,
  settings: Settings,
  code: ProblemCode & EndingCode,
  message: string,
): ActiveState {
  const { repairs, stuck } = state.executor;
  if (repairs.length >= repairBudget(settings, state)) return giveUp(state, settings, code, message);
  return stuck ? giveUp(state, settings, code, message, NO_PROGRESS) : repair(state, code);
}

function giveUp(
  state: ActiveState,
  settings: Settings,
  code: ProblemCode & EndingCode,
  message: string,
  cure?: string,
): ActiveState {
  return fallBack(state, settings, code, message) ?? stop(state, { code, message, ...(cure && { cure }) });
}

function repair(state: ActiveState, problem: ProblemCode): ActiveState {
  const counted = amend(state, 'executor', { repairs: [...state.executor.repairs, problem] });
  return enter(instruct(counted, { kind: 'repair', problem, text: null }), 'execute');
}

function isApproved(
  { lead: { approvals } }: State,
  subject: Request['subject'],
  commit: string | null = null,
): boolean {
  return approvals.some((given) => given.subject === subject && given.commit === commit);
}

/** The ways in which the checks are weaker, unless the lead has accepted them. */
function unapprovedChanges(state: State, settings: Settings): string[] {
  const isAccepted = settings.allow.includes('check_changes') || isApproved(state, 'check_changes', commitOf(state));
  return isAccepted ? [] : findingsWeighing('weakening', state).map(describeFinding);
}

function whatIsLeft({ result }: Evidence): string {
  return oneLine(result.unresolved_issues.join('; ') || result.summary, 1000);
}

function describeFailure({ name, timed_out, exit_code, baseline }: GateResult): string {
  const how = exit_code === null ? describeExit(exit_code, timed_out) : 'failed';
  return `The ${name} gate ${how}${baseline?.new.length ? `: ${someOf(baseline.new, 3)}` : ''}`;
}
