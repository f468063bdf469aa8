/** A key that follows typed text this soon is more of that text. */
const TYPING_PAUSE_MS = 1000;
let typedAt = -Infinity;

/**
 * A key presses the control that shows it, so the keyboard can do exactly what the page offers. Typed text is never
 * taken for shortcuts, even if its field has lost the focus or never had it.
 */
export function handleKey(event: KeyboardEvent): void {
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  const isText = !isChord && (event.key.length === 1 || event.key === 'Backspace');
  const wasTyping = event.timeStamp - typedAt < TYPING_PAUSE_MS;
  if (!isText && event.key !== 'Shift') endTyping();
  if (isChord) return;
  const isInDialog = document.querySelector('dialog[open]') !== null;
  if (event.target instanceof HTMLElement && event.target.matches('input, textarea, select')) {
    if (isText) noteTyping(event);
    if (event.key === 'Escape' && !event.isComposing && !isInDialog) event.target.blur();
    return;
  }
  if (isInDialog) return;
  if (wasTyping && (isText || event.key === 'Enter')) {
    // A space or Enter would press the button that has the focus.
    event.preventDefault();
    return noteTyping(event);
  }
  const control = controlFor(event);
  if (!control) return isText && event.key !== ' ' ? noteTyping(event) : undefined;
  event.preventDefault();
  control.focus();
  control.click();
}

function controlFor({ key, repeat }: KeyboardEvent): HTMLElement | null | undefined {
  const step = { j: 1, k: -1 }[key];
  if (!step) return repeat ? null : document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  const rows = [...document.querySelectorAll<HTMLAnchorElement>('a.row')];
  const current = rows.findIndex((row) => row.ariaCurrent === 'true');
  return rows[Math.max(0, Math.min(rows.length - 1, current + step))];
}

function noteTyping({ timeStamp }: KeyboardEvent): void {
  typedAt = timeStamp;
  addEventListener('pointerdown', endTyping, { once: true });
}

function endTyping(): void {
  typedAt = -Infinity;
}
