import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import type { Reply } from '../../../protocol/reply.ts';
import { call } from '../client.ts';
import type { LandOrder } from '../landing/land.tsx';
import { KeyButton } from '../parts.tsx';
import { ConfirmButton, Modal, useDialog } from './dialog.tsx';

type Action = Reply['action'];

const ACTIONS: Record<Action, { label: string; key: string; field: string; isRequired?: true }> = {
  approve: { label: 'Approve', key: 'y', field: 'A note for the executor (optional)' },
  answer: { label: 'Answer', key: 'a', field: 'Your answer', isRequired: true },
  plan: { label: 'Give a plan', key: 'v', field: 'Paste the plan', isRequired: true },
  review: { label: 'Give a review', key: 'v', field: 'Paste the review', isRequired: true },
  reject: { label: 'Reject', key: 'x', field: 'Why (optional)' },
  retry: { label: 'Retry', key: 'r', field: 'What to do differently' },
  cancel: { label: 'Cancel task', key: 'c', field: 'Why (optional). Its work stays on its branch.' },
};

export function Actions({ view, onLand }: { view: TaskDetails; onLand: (order: LandOrder) => void }): VNode {
  // The view is kept as it was when the button was pressed, so a reply is to the request that its sender saw.
  const [reply, openReply, closeReply] = useDialog<{ action: Action; seen: TaskDetails }>();
  const ids = [view.row.folder];
  const offered = view.actions.filter(
    (action) => (action !== 'plan' && action !== 'review') || view.request_text || view.row.state === 'error',
  );
  return (
    <div class="actions">
      {offered.map((action, index) =>
        action === 'land' ? (
          <>
            <KeyButton shortcut="l" primary onClick={() => onLand({ ids, commit: view.row.commit, preview: false })}>
              Land
            </KeyButton>
            <KeyButton shortcut="p" onClick={() => onLand({ ids, preview: true })}>
              Preview
            </KeyButton>
          </>
        ) : (
          <KeyButton
            shortcut={ACTIONS[action].key}
            primary={index === 0 && action !== 'cancel'}
            onClick={() => openReply({ action, seen: view })}
          >
            {ACTIONS[action].label}
          </KeyButton>
        ),
      )}
      {reply && <ReplyDialog key={reply} {...reply} onClose={closeReply} />}
    </div>
  );
}

function ReplyDialog({ action, seen, onClose }: { action: Action; seen: TaskDetails; onClose: () => void }): VNode {
  const { label, field, isRequired } = ACTIONS[action];
  const [text, setText] = useState('');
  const [status, setStatus] = useState<{ isSending?: true; error?: string }>({});
  const isPasted = action === 'plan' || action === 'review';

  const send = (event: Event): void => {
    event.preventDefault();
    setStatus({ isSending: true });
    const reply = { reply_to: seen.row.task_id, request_id: seen.request_id, seen: seen.seen, text: text || undefined };
    call(isPasted ? 'pasted' : 'reply', isPasted ? reply : { ...reply, action }).then(onClose, (error: Error) =>
      setStatus({ error: error.message }),
    );
  };
  return (
    <Modal title={`${label}: ${seen.row.task_id}`} onClose={onClose}>
      <form onSubmit={send}>
        {seen.outcome?.questions?.map((question) => (
          <p class="prose question">{question}</p>
        ))}
        <label>
          {field}
          <textarea rows={4} required={isRequired} autofocus onInput={(event) => setText(event.currentTarget.value)} />
        </label>
        {status.error && (
          <p class="callout bad" role="alert">
            {status.error}
          </p>
        )}
        <footer>
          {isPasted && (
            <button type="button" onClick={() => void navigator.clipboard.writeText(seen.request_text ?? '')}>
              Copy the request
            </button>
          )}
          <button type="button" onClick={onClose}>
            Close
          </button>
          <ConfirmButton disabled={status.isSending}>{label}</ConfirmButton>
        </footer>
      </form>
    </Modal>
  );
}
