/** A key presses the control that shows it, so the keyboard can do exactly what the page offers. */
export function handleKey(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.matches('input, textarea, select');
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (isTyping) {
    if (event.key === 'Escape' && !event.isComposing && event.target instanceof HTMLElement) event.target.blur();
    return;
  }
  const rows = [...document.querySelectorAll<HTMLAnchorElement>('a.row')];
  const current = rows.findIndex((row) => row.ariaCurrent === 'true');
  const step = { j: 1, k: -1 }[event.key];
  const control = step
    ? rows[Math.max(0, current + step)]
    : document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  control.focus();
  control.click();
}
