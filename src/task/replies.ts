import { Config } from '../protocol/config.ts';
import type { SignedPlan } from '../protocol/evidence.ts';
import type { Request } from '../protocol/lifecycle.ts';
import { isDismissed, isProblemCode, type ReasonCode, REASONS } from '../protocol/reasons.ts';
import type { Reply } from '../protocol/reply.ts';
import { checkSettings, type Settings, settingsAt } from '../protocol/settings.ts';
import {
  type ActiveState,
  attemptsMade,
  commitOf,
  describeProgress,
  headOf,
  isActive,
  type State,
} from '../protocol/state.ts';
import { AcceptedTask } from '../protocol/task.ts';
import { Fault } from '../system/errors.ts';
import { paragraphs } from '../system/text.ts';
import { criteriaOf, flawIn } from './contract.ts';
import type { EventOf } from './events.ts';
import { GATE_OPTIONS, REVIEW_OPTIONS, underNewOptions, withJudgement, withoutReview } from './evidence.ts';
import { amend } from './facts.ts';
import { withChosenExecutor } from './fallback.ts';
import { instruct, reopen, stop } from './moves.ts';

const APPROVAL: Reply['action'][] = ['approve', 'answer'];
const ANSWERED_BY: Record<Request['subject'], Reply['action'][]> = {
  plan: ['plan'],
  review: ['review'],
  start: APPROVAL,
  plan_approval: [...APPROVAL, 'plan'],
  action: APPROVAL,
  check_changes: APPROVAL,
  content: APPROVAL,
  work_dropped: APPROVAL,
  result: APPROVAL,
  plan_questions: ['answer', 'plan'],
  executor_questions: ['answer'],
  review_questions: ['answer', 'review'],
};

/** With one of these changed, the same work may pass. */
const RULES = [...GATE_OPTIONS, ...REVIEW_OPTIONS, 'allow', 'scope'];

export function actionsFor({ subject }: Request): Reply['action'][] {
  return [...ANSWERED_BY[subject], 'reject'];
}

/** A version of the task's state, which an action sends back. Each reply and each stop changes it, but progress does not. */
export function seenOf(state: State): string {
  const stop = isActive(state)
    ? ['active']
    : [state.reason?.code ?? state.state, attemptsMade(state), state.request?.id, commitOf(state)];
  return [state.accepted_at, state.lead.replies.length, ...stop].join('/');
}

/** Why an action on the state that `seen` names must be refused, or null if the task is still in it. */
export function staleRefusal(state: State, seen: string): string | null {
  if (seen === seenOf(state)) return null;
  return `Nothing was done, because ${state.task_id} has changed since you saw it. It ${describeProgress(state)}.`;
}

/** Throws unless the reply fits the task as it stands, and the config permits the options that it sets. */
export function checkReply(task: AcceptedTask, state: State, reply: Reply, config: Config, handMade?: string): void {
  const refusal = refusalOf(state, reply, settingsAt(task, config, state), handMade);
  if (refusal) throw new Fault('invalid_reply', refusal);
  if (!reply.options) return;
  checkSettings(settingsAt(task, config, withOptions(state, reply)), config);
}

/** Why this reply cannot apply to the task as it stands, or null if it can. `handMade` is a tip that is still to adopt. */
export function refusalOf(state: State, reply: Reply, settings: Settings, handMade?: string): string | null {
  const { action, request_id } = reply;
  const { request } = state;
  const standing = `${state.task_id} ${describeProgress(state)}`;
  const stale = reply.seen && staleRefusal(state, reply.seen);
  if (stale) return stale;
  if (request_id !== undefined && (request_id !== request?.id || isActive(state))) {
    return `request_id: ${request_id} is not open (${request && !isActive(state) ? `${request.id} is` : standing})`;
  }
  if (action === 'cancel') {
    const isOver = state.state === 'done' || (!isActive(state) && isDismissed(state));
    return isOver ? `${standing}, so there is nothing to cancel` : null;
  }
  if (action === 'retry') {
    if (isActive(state)) return `${standing}; only a task that has stopped can be retried`;
    return state.state === 'done' && !reply.text?.trim() && !reply.options && !handMade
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
export function recordReply(before: State, { key, reply, unseen, handMade }: EventOf<'replied'>): ActiveState {
  const { action, text, options = {} } = reply;
  const { notes, replies } = before.lead;
  const isNote = text && action !== 'reject' && action !== 'cancel';
  const kept = (before.state === 'done' && commitOf(before)) || before.work.kept;
  const reopened = withChosenExecutor(amend(reopen(before), 'work', { kept }), options.executor);
  const state = amend(underNewOptions(withOptions(reopened, reply), options), 'lead', {
    replies: [...replies, key],
    notes: isNote ? [...notes, noteOf(before.request, text)] : notes,
  });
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
  if (action === 'retry' && handMade) return retryHandMade(state, text);
  if (action === 'retry') {
    const cause = before.reason && (('after' in before.reason && before.reason.after) || before.reason.code);
    return recordRetry(
      state,
      cause,
      text,
      RULES.some((name) => name in options),
    );
  }
  if (action === 'plan' && reply.plan) return withPlan(state, { ...reply.plan, by: 'lead' });
  if (action === 'review' && reply.review) {
    return withJudgement(state, headOf(state), { review: { ...reply.review, by: 'lead', unseen } });
  }
  return before.request ? recordDecision(state, before.request, action === 'approve', text ?? '') : state;
}

function recordDecision(state: ActiveState, request: Request, isApproval: boolean, text: string): ActiveState {
  const { subject } = request;
  const approved = (commit: string | null): ActiveState =>
    amend(state, 'lead', { approvals: [...state.lead.approvals, { subject, commit }] });
  const tell = (words: string): ActiveState => instruct(state, { kind: 'reply', problem: null, text: words });
  switch (subject) {
    case 'start':
      return isApproval ? approved(null) : state;
    case 'plan_questions':
      return approved(null);
    case 'plan_approval':
      return isApproval ? approved(null) : withPlan(state, null);
    case 'review_questions':
      return withoutReview(state);
    case 'action': {
      const asked = state.evidence?.result.approval_needed.join('; ');
      return tell(`${isApproval ? `Approved, this once and nothing else: ${asked}` : 'Not approved.'}\n${text}`.trim());
    }
    default:
      return isApproval ? approved(commitOf(state)) : tell(noteOf(request, text));
  }
}

/** Goes on from the kept work with a fresh repair budget. What failed through no fault of the work is repeated alone. */
function recordRetry(
  before: ActiveState,
  code: ReasonCode | null,
  text: string | undefined,
  hasNewRules: boolean,
): ActiveState {
  const state = amend(before, 'executor', { repairs: [], stuck: false });
  const { work, executor } = state;
  // With no work to keep, the base is pinned again: the cure may have been a commit.
  if (attemptsMade(state) === 0 && work.commits.length === 0) {
    return amend(state, 'work', { base: work.plan && work.base });
  }
  if (executor.instruction) {
    return instruct(state, {
      ...executor.instruction,
      text: [executor.instruction.text, text].filter(Boolean).join('\n') || null,
    });
  }
  const retry = code && REASONS[code].retry;
  const problem = retry === 'work' && isProblemCode(code) ? code : null;
  // Without a note nobody has asked a model to change work made by hand, so it is only judged again.
  if (problem && !text && !hasNewRules && state.evidence?.by_hand) {
    return withJudgement(state, headOf(state), { gates: null, review: null });
  }
  if (text || (problem && !hasNewRules)) return instruct(state, { kind: 'retry', problem, text: text ?? null });
  if (retry === 'gates') return withJudgement(state, headOf(state), { gates: null });
  return retry === 'review' ? withoutReview(state) : state;
}

/** The user's commits answer whatever the executor was still to do, so only a note gives it another turn. */
function retryHandMade(before: ActiveState, text: string | undefined): ActiveState {
  const state = amend(before, 'executor', { repairs: [], stuck: false, instruction: null });
  return text ? instruct(state, { kind: 'retry', problem: null, text }) : state;
}

function withOptions<S extends State>(state: S, { options }: Reply): S {
  return amend(state, 'lead', { options: { ...state.lead.options, ...options } });
}

/** Approvals of one plan do not cover another. */
function withPlan(state: ActiveState, plan: SignedPlan | null): ActiveState {
  const approvals = state.lead.approvals.filter(({ subject }) => !subject.startsWith('plan'));
  return amend(amend(state, 'lead', { approvals }), 'work', { plan });
}

function noteOf(request: Request | null, text: string): string {
  return request?.subject.endsWith('_questions') ? `Asked: ${request.questions.join(' ')}\nAnswer: ${text}` : text;
}
