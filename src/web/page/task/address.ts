import { useEffect, useState } from 'preact/hooks';

const parameters = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

/** A value that is kept in the address beside the task, so that a reload or a link keeps it. Back skips it. */
export function useAddress(name: string): [string | null, (value: string | null) => void] {
  const [value, setValue] = useState(parameters().get(name));
  useEffect(() => {
    const follow = (): void => setValue(parameters().get(name));
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, [name]);
  const change = (next: string | null): void => {
    const address = parameters();
    if (next === null) address.delete(name);
    else address.set(name, next);
    history.replaceState(history.state, '', `#${address.toString()}`);
    setValue(next);
  };
  return [value, change];
}
