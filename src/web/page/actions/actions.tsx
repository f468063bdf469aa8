import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import type { Reply } from '../../../protocol/reply.ts';
import type { LandOrder } from '../landing/land.tsx';
import { KeyButton } from '../parts.tsx';
import { useDialog } from './dialog.tsx';
import { OpenDialog, UndoDialog } from './folder.tsx';
import type { DialogProps } from './form.tsx';
import { PlanDialog, ReviewDialog } from './judge.tsx';
import { AnswerDialog, ApproveDialog, CancelDialog, RejectDialog } from './reply.tsx';
import { RetryDialog } from './retry.tsx';

type Action = Reply['action'] | 'undo' | 'open';

const ACTIONS: Record<Action, { label: string; key: string; Dialog: (props: DialogProps) => VNode }> = {
  approve: { label: 'Approve', key: 'y', Dialog: ApproveDialog },
  answer: { label: 'Answer', key: 'a', Dialog: AnswerDialog },
  plan: { label: 'Give a plan', key: 'v', Dialog: PlanDialog },
  review: { label: 'Give a review', key: 'v', Dialog: ReviewDialog },
  reject: { label: 'Reject', key: 'x', Dialog: RejectDialog },
  retry: { label: 'Retry', key: 'r', Dialog: RetryDialog },
  cancel: { label: 'Cancel task', key: 'c', Dialog: CancelDialog },
  undo: { label: 'Undo', key: 'u', Dialog: UndoDialog },
  open: { label: 'Open', key: 'o', Dialog: OpenDialog },
};

export function Actions({ view, onLand }: { view: TaskDetails; onLand: (order: LandOrder) => void }): VNode {
  // The view is kept as it was when the button was pressed, so a reply is to the request that its sender saw.
  const [reply, openReply, closeReply] = useDialog<{ action: Action; seen: TaskDetails }>();
  const ids = [view.row.folder];
  const { in_place, branch, diffstat, state } = view.row;
  const canUndo = in_place && diffstat?.files && state !== 'running' && state !== 'pending';
  const offered = [...view.actions, ...(canUndo ? (['undo'] as const) : []), ...(branch ? (['open'] as const) : [])];
  const opened = reply && ACTIONS[reply.action];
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
            primary={index === 0 && action !== 'cancel' && action !== 'open'}
            onClick={() => openReply({ action, seen: view })}
          >
            {ACTIONS[action].label}
          </KeyButton>
        ),
      )}
      {opened && <opened.Dialog key={reply} label={opened.label} view={reply.seen} onClose={closeReply} />}
    </div>
  );
}
