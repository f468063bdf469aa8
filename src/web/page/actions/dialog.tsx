import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/**
 * What a dialog is open on, and how to open and close it. A browser reports a closing late, when a key may already have
 * opened the next dialog. So a closing ends only its own subject, and the subject must be the dialog's `key`.
 */
export function useDialog<Subject extends object>(): [Subject | undefined, (subject: Subject) => void, () => void] {
  const [subject, setSubject] = useState<Subject>();
  return [subject, setSubject, () => setSubject((current) => (current === subject ? undefined : current))];
}

export function Modal({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={onClose} aria-label={title}>
      {/* Takes the focus unless a field asks for it, so that stray keys press no button. */}
      <h2 tabIndex={-1}>{title}</h2>
      {children}
    </dialog>
  );
}

/** A dialog's decisive button. Only a click or Ctrl+Enter presses it, since a space or Enter may be stray typing. */
export function ConfirmButton({
  disabled,
  onClick,
  children,
}: {
  disabled?: boolean;
  onClick?: () => void;
  children: ComponentChildren;
}): VNode {
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    const pressOnChord = (event: KeyboardEvent): void => {
      const isChord = event.key === 'Enter' && (event.ctrlKey || event.metaKey);
      if (!isChord || !button.current?.closest('dialog[open]')) return;
      event.preventDefault();
      if (!event.repeat) button.current.click();
    };
    addEventListener('keydown', pressOnChord);
    return () => removeEventListener('keydown', pressOnChord);
  }, []);
  return (
    <>
      {/* Enter in a field presses a form's first submit button, and does nothing if that is disabled. */}
      <button type="submit" disabled hidden />
      <button
        ref={button}
        class="primary"
        aria-keyshortcuts="Control+Enter"
        disabled={disabled}
        onClick={onClick}
        onKeyDown={ignorePress}
        onKeyUp={ignorePress}
      >
        {children} <kbd aria-hidden="true">Ctrl ↵</kbd>
      </button>
    </>
  );
}

function ignorePress(event: KeyboardEvent): void {
  if (event.key === ' ' || event.key === 'Enter') event.preventDefault();
}
