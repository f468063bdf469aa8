import type { ComponentChildren, TextareaHTMLAttributes, VNode } from 'preact';
import { useId, useRef, useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import { ConfirmButton, Modal } from './dialog.tsx';

/** For a dialog about one task. `view` stays as it was when the dialog opened. */
export interface DialogProps {
  label: string;
  view: TaskDetails;
  onClose: () => void;
}

/** A dialog that sends one request at a time. It shows a refusal beside the form, and closes unless there is a result to show. */
export function FormDialog({
  title,
  confirm,
  disabled,
  problem,
  onSend,
  onClose,
  children,
}: {
  title: string;
  confirm: string;
  disabled?: boolean;
  /** Why what the form needs could not be read. */
  problem?: string;
  onSend: () => Promise<VNode | void>;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const [status, setStatus] = useState<{ isSending?: true; error?: string; result?: VNode }>({});
  // State changes only with the next render, which a double click can beat.
  const isSent = useRef(false);
  const send = (event: Event): void => {
    event.preventDefault();
    if (isSent.current) return;
    isSent.current = true;
    setStatus({ isSending: true });
    onSend().then(
      (result) => (result ? setStatus({ result }) : onClose()),
      (error: Error) => {
        isSent.current = false;
        setStatus({ error: error.message });
      },
    );
  };
  const error = status.error ?? problem;
  return (
    <Modal title={title} onClose={onClose}>
      <form class="action-form" onSubmit={send}>
        {status.result ? <div role="status">{status.result}</div> : children}
        <footer role="group">
          {error && !status.result && (
            <p class="callout bad prose" role="alert">
              {error}
            </p>
          )}
          {status.isSending && <progress aria-label="Working" />}
          <button type="button" onClick={onClose}>
            Close
          </button>
          {!status.result && <ConfirmButton disabled={disabled || status.isSending}>{confirm}</ConfirmButton>}
        </footer>
      </form>
    </Modal>
  );
}

/** A labelled text box. If it is required, spaces alone do not fill it. */
export function TextField({
  label,
  value,
  onText,
  ...rest
}: { label: string; value: string; onText: (text: string) => void } & TextareaHTMLAttributes): VNode {
  const id = useId();
  const complaint = rest.required && !value.trim() ? 'Write something here. Spaces alone are not enough.' : '';
  return (
    <div>
      <label for={id}>{label}</label>
      <textarea
        id={id}
        rows={2}
        {...rest}
        ref={(field) => field?.setCustomValidity(complaint)}
        value={value}
        onInput={(event) => onText(event.currentTarget.value)}
      />
    </div>
  );
}

export function Check({
  checked,
  onChange,
  children,
}: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}): VNode {
  return (
    <label class="check">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      <span>{children}</span>
    </label>
  );
}

export function linesOf(text = ''): string[] {
  return text
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

export function showTask(id: string): void {
  location.hash = new URLSearchParams({ task: id }).toString();
}
