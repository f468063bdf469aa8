import { useLayoutEffect, useState } from 'preact/hooks';

/** Like `useState`, but the value outlives a closed dialog and a reload, until it is cleared. Tabs share it. */
export function useDraft<T>(key: string, initial: T): [T, (value: T) => void, clear: () => void] {
  const name = `draft ${key}`;
  const [held, setHeld] = useState<{ name: string; value: T } | { name?: undefined }>({});
  useLayoutEffect(() => {
    // A tab that kept its own copy would write that over what another tab has typed.
    const readAgain = ({ key: changed }: StorageEvent): void => {
      if (changed === name) setHeld({});
    };
    addEventListener('storage', readAgain);
    return () => removeEventListener('storage', readAgain);
  }, [name]);
  const keep = (value: T): void => {
    setHeld({ name, value });
    try {
      localStorage.setItem(name, JSON.stringify(value));
    } catch {
      // The browser's storage is full, so this draft lasts only while its form is open.
    }
  };
  const clear = (): void => {
    localStorage.removeItem(name);
    setHeld({ name, value: initial });
  };
  if (held.name === name) return [held.value, keep, clear];
  const stored = localStorage.getItem(name);
  return [stored === null ? initial : (JSON.parse(stored) as T), keep, clear];
}
