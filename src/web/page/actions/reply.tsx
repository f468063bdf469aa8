import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import { call } from '../client.ts';
import { useDraft } from './drafts.ts';
import { type DialogProps, FormDialog, TextField } from './form.tsx';
import { OptionFields, type OptionRows } from './options.tsx';

const [FIRST_QUESTIONS, MOST_QUESTIONS] = [3, 8];

export const ApproveDialog = noteDialog('approve', 'A note for the executor (optional)');
export const AnswerDialog = noteDialog('answer', 'Your answer');
export const RejectDialog = noteDialog('reject', 'Why (optional)');
export const CancelDialog = noteDialog('cancel', 'Why (optional). Its work stays on its branch.');

/** The part of a reply that names the task, and the state in which its sender saw it. */
export function addressOf({ row, request_id, seen }: TaskDetails): object {
  return { reply_to: row.task_id, request_id, seen };
}

/** A draft belongs to one request, so that it is never offered as the answer to another. */
export function draftKey(action: string, { row, request_id }: TaskDetails): string {
  return `${action} ${row.folder} ${request_id ?? ''}`;
}

export function Questions({ view }: { view: TaskDetails }): VNode {
  const questions = view.outcome?.questions?.map((question) => <p class="prose question">{question}</p>) ?? [];
  // One deleted file of tests raises a question for each test, which would push all else off the screen.
  if (questions.length <= MOST_QUESTIONS) return <>{questions}</>;
  return (
    <>
      {questions.slice(0, FIRST_QUESTIONS)}
      <details>
        <summary>And {questions.length - FIRST_QUESTIONS} more</summary>
        {questions.slice(FIRST_QUESTIONS)}
      </details>
    </>
  );
}

function noteDialog(action: 'approve' | 'answer' | 'reject' | 'cancel', field: string): (props: DialogProps) => VNode {
  return function NoteDialog({ label, view, onClose }) {
    const [draft, setDraft, clear] = useDraft(draftKey(action, view), { text: '', set: [] as OptionRows });
    const send = async (): Promise<void> => {
      await call('reply', { ...addressOf(view), action, text: draft.text.trim() || undefined, set: draft.set });
      clear();
    };
    return (
      <FormDialog title={`${label}: ${view.row.task_id}`} confirm={label} onSend={send} onClose={onClose}>
        <Questions view={view} />
        <TextField
          label={field}
          rows={4}
          required={action === 'answer'}
          autofocus
          value={draft.text}
          onText={(text) => setDraft({ ...draft, text })}
        />
        {(action === 'approve' || action === 'answer') && (
          <OptionFields rows={draft.set} onChange={(set) => setDraft({ ...draft, set })} />
        )}
      </FormDialog>
    );
  };
}
