import { useEffect, useState } from 'preact/hooks';

const POLL_MS = 1000;
const refreshers = new Set<() => void>();

/** Moves the token out of the address bar and the history. Returns whether there was one. */
export function keepToken(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!token) return false;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', '/');
  return true;
}

export async function call<T>(path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${sessionStorage.getItem('token')}` };
  const response = await fetch(
    `/api/${path}`,
    body ? { method: 'POST', headers, body: JSON.stringify(body) } : { headers },
  ).catch(() => {
    throw new Error('The server has stopped. Run “intray ui” again.');
  });
  if (body) for (const refresh of refreshers) refresh();
  if (response.status === 401) {
    throw new Error('This page has no valid key. Open the address that “intray ui” printed.');
  }
  const value: unknown = await response.json();
  if (!response.ok) throw new Error((value as { error: string }).error);
  return value as T;
}

export function query(path: string, parameters: Record<string, string>): string {
  return `${path}?${new URLSearchParams(parameters).toString()}`;
}

/** What the server says of `path`, kept up to date while the page is in view. */
export function useLive<T>(path: string, { isLive = true } = {}): { data?: T; error?: string } {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  useEffect(() => {
    let timer: number | undefined;
    let latest = 0;
    const load = async (): Promise<void> => {
      const turn = ++latest;
      clearTimeout(timer);
      const next =
        document.hidden && turn > 1
          ? {}
          : await call<T>(path).then(
              (data) => ({ data, error: undefined }),
              (error: Error) => ({ error: error.message }),
            );
      if (turn !== latest) return;
      setResult((earlier) => ({ ...earlier, ...next }));
      if (isLive) timer = window.setTimeout(refresh, POLL_MS);
    };
    const refresh = (): void => void load();
    refreshers.add(refresh);
    refresh();
    return () => {
      latest = NaN;
      clearTimeout(timer);
      refreshers.delete(refresh);
    };
  }, [path, isLive]);
  return result;
}
