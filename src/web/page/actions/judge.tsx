import type { ComponentChildren, VNode } from 'preact';
import type { Plan, Review } from '../../../protocol/answers.ts';
import { call } from '../client.ts';
import { useDraft } from './drafts.ts';
import { Check, type DialogProps, FormDialog, linesOf, TextField } from './form.tsx';
import { addressOf, draftKey, Questions } from './reply.tsx';

type Fields = Record<string, string | undefined>;
type Status = Review['criteria'][number]['status'];

const STATUSES: Record<Status, string> = { PASS: 'Fine', FAIL: 'Not fine', UNCLEAR: 'Unclear' };
const VERDICTS: Record<Review['verdict'], string> = {
  PASS: 'Pass',
  FAIL: 'Fail',
  PARTIAL: 'Partly done',
  BLOCKED: 'Cannot be judged',
  NEEDS_HUMAN: 'Someone must decide',
};
const PLAN_LISTS = {
  steps: 'Steps',
  acceptance_criteria: 'Acceptance criteria',
  allow: 'Paths that it may change',
  deny: 'Paths that it may not change',
  constraints: 'Constraints',
  non_goals: 'Non-goals',
  verification: 'How to verify it',
  risks: 'Risks',
  approval_gates: 'Actions that need approval',
};

export function ReviewDialog(props: DialogProps): VNode {
  const { criteria } = props.view;
  const [fields, setFields, clear] = useDraft<Fields>(draftKey('review', props.view), {});
  const set = (name: string) => (value: string) => setFields({ ...fields, [name]: value });
  const review = {
    verdict: fields.verdict,
    criteria: criteria
      .map(({ id }) => ({ id, status: fields[`status ${id}`], evidence: fields[`evidence ${id}`]?.trim() }))
      .filter(({ status }) => status),
    repair_request: fields.verdict === 'PASS' ? '' : fields.repair_request?.trim(),
    risks: linesOf(fields.risks),
  };
  return (
    <FormOrPaste {...props} action="review" value={review} onSent={clear}>
      {criteria.map(({ id, text }) => (
        <Choice
          legend={`${id}: ${text}`}
          choices={STATUSES}
          required={fields.verdict === 'PASS'}
          value={fields[`status ${id}`]}
          onChange={set(`status ${id}`)}
        >
          <input
            aria-label={`What you saw of ${id}`}
            placeholder="What you saw (optional)"
            value={fields[`evidence ${id}`] ?? ''}
            onInput={(event) => set(`evidence ${id}`)(event.currentTarget.value)}
          />
        </Choice>
      ))}
      <Choice legend="Verdict" choices={VERDICTS} required value={fields.verdict} onChange={set('verdict')} />
      {fields.verdict && fields.verdict !== 'PASS' && (
        <TextField
          label="The smallest change that would pass"
          required={fields.verdict === 'FAIL'}
          value={fields.repair_request ?? ''}
          onText={set('repair_request')}
        />
      )}
      <TextField label="Risks, one on each line (optional)" value={fields.risks ?? ''} onText={set('risks')} />
    </FormOrPaste>
  );
}

/** Starts from the plan that the task has, if it has one. */
export function PlanDialog(props: DialogProps): VNode {
  const [fields, setFields, clear] = useDraft<Fields>(draftKey('plan', props.view), fieldsOf(props.view.plan));
  const { allow, deny, acceptance_criteria, ...lists } = Object.fromEntries(
    Object.keys(PLAN_LISTS).map((name) => [name, linesOf(fields[name])]),
  );
  const plan = {
    ...lists,
    objective: fields.objective?.trim(),
    scope: { allow, deny },
    acceptance_criteria: acceptance_criteria?.map((text, index) => ({ id: `AC${index + 1}`, text })),
  };
  return (
    <FormOrPaste {...props} action="plan" value={plan} onSent={clear}>
      <p class="faint">Write one item on each line. Only the steps are required.</p>
      {Object.entries({ objective: 'Objective', ...PLAN_LISTS }).map(([name, label]) => (
        <TextField
          label={label}
          rows={1}
          required={name === 'steps'}
          value={fields[name] ?? ''}
          onText={(text) => setFields({ ...fields, [name]: text })}
        />
      ))}
    </FormOrPaste>
  );
}

function fieldsOf(plan: Plan | null): Fields {
  if (!plan) return {};
  const lists = { ...plan, ...plan.scope, acceptance_criteria: plan.acceptance_criteria.map(({ text }) => text) };
  const names = Object.keys(PLAN_LISTS) as (keyof typeof PLAN_LISTS)[];
  return { objective: plan.objective, ...Object.fromEntries(names.map((name) => [name, lists[name].join('\n')])) };
}

/** Sends `value`, which the form in `children` makes, or else a chat's answer. */
function FormOrPaste({
  label,
  view,
  onClose,
  action,
  value,
  onSent,
  children,
}: DialogProps & { action: 'plan' | 'review'; value: object; onSent: () => void; children: ComponentChildren }): VNode {
  const [pasted, setPasted, clear] = useDraft(draftKey(`pasted ${action}`, view), { isOn: false, text: '' });
  const { request_text } = view;
  const send = async (): Promise<void> => {
    await (pasted.isOn
      ? call('pasted', { ...addressOf(view), text: pasted.text })
      : call('reply', { ...addressOf(view), action, [action]: value }));
    clear();
    onSent();
  };
  return (
    <FormDialog title={`${label}: ${view.row.task_id}`} confirm={`Send the ${action}`} onSend={send} onClose={onClose}>
      <Questions view={view} />
      <Check checked={pasted.isOn} onChange={(isOn) => setPasted({ ...pasted, isOn })}>
        Use a chat's answer instead of this form
      </Check>
      {pasted.isOn ? (
        <>
          {request_text && (
            <button type="button" onClick={() => void navigator.clipboard.writeText(request_text)}>
              Copy the request
            </button>
          )}
          <TextField
            label={`Paste the ${action}`}
            rows={8}
            required
            value={pasted.text}
            onText={(text) => setPasted({ ...pasted, text })}
          />
        </>
      ) : (
        children
      )}
    </FormDialog>
  );
}

function Choice({
  legend,
  choices,
  required,
  value,
  onChange,
  children,
}: {
  legend: string;
  choices: Record<string, string>;
  required: boolean;
  value: string | undefined;
  onChange: (value: string) => void;
  children?: ComponentChildren;
}): VNode {
  return (
    <fieldset>
      <legend class="prose">{legend}</legend>
      {Object.entries(choices).map(([choice, words]) => (
        <label class="check">
          <input
            type="radio"
            name={legend}
            required={required}
            checked={choice === value}
            onChange={() => onChange(choice)}
          />
          {words}
        </label>
      ))}
      {children}
    </fieldset>
  );
}
