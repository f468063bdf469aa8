import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ConfirmButton, Modal } from '../actions/dialog.tsx';
import { call } from '../client.ts';
import { Problem } from './pieces.tsx';

/** A task at the commit that the user saw. */
export interface Seen {
  task_id: string;
  commit: string | null;
}

export function RedoDialog({ seen, onClose }: { seen: Seen; onClose: () => void }): VNode {
  const [{ isSending, error }, setStatus] = useState<{ isSending?: true; error?: string }>({});
  const redo = (): void => {
    setStatus({ isSending: true });
    call('landing/redo', seen).then(onClose, (failure: Error) => setStatus({ error: failure.message }));
  };
  return (
    <Modal title={`Redo: ${seen.task_id}`} onClose={onClose}>
      <p>A new task does the same work on the branch as it is now. This one is closed, and its commit is kept.</p>
      <Problem message={error} />
      <footer>
        <button type="button" onClick={onClose}>
          Close
        </button>
        <ConfirmButton disabled={isSending} onClick={redo}>
          Redo
        </ConfirmButton>
      </footer>
    </Modal>
  );
}
