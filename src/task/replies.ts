import { Config } from '../protocol/config.ts';
import type { Reply } from '../protocol/reply.ts';
import { checkSettings, type Settings, settingsOf } from '../protocol/settings.ts';
import { commitOf, isActive, isDismissed, type Request, describeProgress, type State } from '../protocol/state.ts';
import { AcceptedTask } from '../protocol/task.ts';
import { Fault } from '../system/errors.ts';
import { paragraphs } from '../system/text.ts';
import { criteriaOf, flawIn } from './contract.ts';
import { instruct, stop } from './moves.ts';

const APPROVAL: Reply['action'][] = ['approve', 'answer'];
const ANSWERED_BY: Record<Request['subject'], Reply['action'][]> = {
  plan: ['plan'],
  review: ['review'],
  start: APPROVAL,
  plan_approval: [...APPROVAL, 'plan'],
  action: APPROVAL,
  check_changes: APPROVAL,
  result: APPROVAL,
  plan_questions: ['answer', 'plan'],
  executor_questions: ['answer'],
  review_questions: ['answer', 'review'],
};

/** Reasons that lie in the work itself, so that trying again means running the executor again. */
const NEEDS_MORE_WORK = [
  'gates_failed',
  'review_failed',
  'review_partial',
  'no_changes',
  'out_of_scope',
  'executor_partial',
  'executor_blocked',
  'preexisting_failures',
  'output_invalid',
];
/** Options that change what the gates, or the reviewer, would say of the same commit. */
const GATE_OPTIONS = ['gates', 'setup', 'copy', 'network', 'sandbox', 'proof'];
const REVIEW_OPTIONS = ['acceptance_criteria', 'review', 'constraints', 'non_goals'];

/** With one of these changed, the same work may pass. */
const RULES = [...GATE_OPTIONS, ...REVIEW_OPTIONS, 'allow', 'scope'];

export function actionsFor({ subject }: Request): Reply['action'][] {
  return [...ANSWERED_BY[subject], 'reject'];
}

/** Throws unless the reply fits the task as it stands, and the config permits the options that it sets. */
export function checkReply(task: AcceptedTask, state: State, reply: Reply, config: Config): void {
  const refusal = refusalOf(state, reply, settingsOf(task, config, state));
  if (refusal) throw new Fault('invalid_reply', refusal);
  if (!reply.options) return;
  checkSettings(settingsOf(task, config, { ...state, options: { ...state.options, ...reply.options } }), config);
}

/** Why this reply cannot apply to the task as it stands, or null if it can. */
export function refusalOf(state: State, reply: Reply, settings: Settings): string | null {
  const { action, request_id } = reply;
  const { request } = state;
  const standing = `${state.task_id} ${describeProgress(state)}`;
  if (request_id !== undefined && (request_id !== request?.id || isActive(state))) {
    return `request_id: ${request_id} is not open (${request && !isActive(state) ? `${request.id} is` : standing})`;
  }
  if (action === 'cancel') {
    const isOver = state.state === 'done' || (!isActive(state) && isDismissed(state));
    return isOver ? `${standing}, so there is nothing to cancel` : null;
  }
  if (action === 'retry') {
    if (isActive(state)) return `${standing}; only a task that has stopped can be retried`;
    return state.state === 'done' && !reply.text && !reply.options
      ? `${state.task_id} has passed; say what more to do in "text" (--text on the command line)`
      : null;
  }
  if (!request) return `${standing}, and has asked nothing`;
  if (!actionsFor(request).includes(action)) {
    return `action: this request takes ${actionsFor(request).join(' or ')}, not ${action}`;
  }
  return action === 'review' && reply.review ? flawIn(criteriaOf(settings, state), reply.review) : null;
}

/** Records a reply that `refusalOf` has let through. `unseen` is what a review request left out of the diff. */
export function recordReply(before: State, reply: Reply, unseen: string[]): State {
  const { action, text } = reply;
  const changes = (names: string[]): boolean => names.some((name) => name in (reply.options ?? {}));
  const state: State = {
    ...before,
    state: 'pending',
    phase: 'prepare',
    verdict: null,
    reason: null,
    request: null,
    finished_at: null,
    deaths: 0,
    options: { ...before.options, ...reply.options },
    output_problem: before.result && changes(['output_schema']) ? 'the schema has changed' : before.output_problem,
    gates: changes(GATE_OPTIONS) ? null : before.gates,
    review: changes([...GATE_OPTIONS, ...REVIEW_OPTIONS]) ? null : before.review,
    notes:
      text && action !== 'reject' && action !== 'cancel'
        ? [...before.notes, noteOf(before.request, text)]
        : before.notes,
  };
  if (action === 'cancel') {
    const earlier = isActive(before) ? null : before.reason;
    const message = paragraphs(
      text ? `Canceled: ${text}` : 'Canceled by the lead',
      earlier && `It had stopped with ${earlier.code}: ${earlier.message}`,
    );
    return stop(state, { code: 'canceled', message, ...(earlier && { after: earlier.code }) });
  }
  if (action === 'reject') {
    return stop(state, { code: 'rejected', message: text ? `Rejected: ${text}` : 'Rejected by the lead' });
  }
  const cause = before.reason?.after ?? before.reason?.code ?? null;
  if (action === 'retry') return recordRetry(state, cause, text, changes(RULES));
  if (action === 'plan' && reply.plan) return { ...withoutPlanApprovals(state), plan: { ...reply.plan, by: 'lead' } };
  if (action === 'review' && reply.review) return { ...state, review: { ...reply.review, by: 'lead', unseen } };
  return before.request ? recordDecision(state, before.request, action === 'approve', text ?? '') : state;
}

function recordDecision(state: State, request: Request, isApproval: boolean, text: string): State {
  const { subject } = request;
  const approved = (commit: string | null): State => ({
    ...state,
    approvals: [...state.approvals, { subject, commit }],
  });
  switch (subject) {
    case 'start':
      return isApproval ? approved(null) : state;
    case 'plan_questions':
      return approved(null);
    case 'plan_approval':
      return isApproval ? approved(null) : { ...withoutPlanApprovals(state), plan: null };
    case 'review_questions':
      return { ...state, review: null };
    case 'action': {
      const decision = isApproval
        ? `Approved, this once and nothing else: ${state.result?.approval_needed.join('; ')}`
        : 'Not approved.';
      return instruct(state, 'reply', null, `${decision}\n${text}`.trim());
    }
    default:
      return isApproval ? approved(commitOf(state)) : instruct(state, 'reply', null, noteOf(request, text));
  }
}

/** Goes on from the kept work with a fresh repair budget. What failed through no fault of the work is repeated alone. */
function recordRetry(before: State, code: string | null, text: string | undefined, hasNewRules: boolean): State {
  const state: State = { ...before, repairs: [], stuck: false };
  const hasBegun = state.attempt > 0 || state.attempt_began_at !== null;
  // With no work to keep, the base is pinned again: the cure may have been a commit.
  if (!hasBegun && state.commits.length === 0) return { ...state, base: state.plan ? state.base : null };
  if (state.instruction) {
    const { kind, problem, text: earlier } = state.instruction;
    return instruct(state, kind, problem, [earlier, text].filter(Boolean).join('\n') || null);
  }
  const problem = code !== null && NEEDS_MORE_WORK.includes(code) ? code : null;
  if (text || (problem && !hasNewRules)) return instruct(state, 'retry', problem, text ?? null);
  return code === 'review_blocked' ? { ...state, review: null } : state;
}

function withoutPlanApprovals(state: State): State {
  return { ...state, approvals: state.approvals.filter(({ subject }) => !subject.startsWith('plan')) };
}

function noteOf(request: Request | null, text: string): string {
  return request?.subject.endsWith('_questions') ? `Asked: ${request.questions.join(' ')}\nAnswer: ${text}` : text;
}
