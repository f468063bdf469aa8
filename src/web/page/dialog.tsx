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
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}
