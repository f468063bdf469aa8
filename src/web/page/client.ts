import { useLayoutEffect, useState } from 'preact/hooks';

const POLL_MS = 1000;
const refreshers = new Set<() => void>();

/** What a call fails with when there is no server to ask, or when it does not accept this browser's key. */
export const STOPPED = 'The server has stopped. Run “intray ui” again, and open the address that it prints.';
export const NO_KEY = 'This page has no valid key. Open the address that “intray ui” printed.';

/** A key from the address bar. Any site can link here with a wrong one, so it is stored only once it is accepted. */
let offered: string | undefined;

/** Moves the key out of the address bar and the history. */
export function takeToken(): void {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return;
  offered = token;
  history.replaceState(null, '', '/');
  refreshAll();
}

export async function call<T>(path: string, body?: object): Promise<T> {
  const response = await request(path, body && { method: 'POST', body: JSON.stringify(body) });
  if (body) refreshAll();
  const value: unknown = await response.json();
  if (!response.ok) throw new Error((value as { error: string }).error);
  return value as T;
}

/**
 * Fetches from the API with the key. The key is kept in the origin's storage, which every tab shares and no other port
 * can read. A cookie would also go to another user's server on this machine.
 */
async function request(path: string, init?: RequestInit): Promise<Response> {
  const tried = offered;
  const headers = { authorization: `Bearer ${tried ?? localStorage.getItem('token')}` };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw new Error(STOPPED);
  });
  if (tried && response.ok) localStorage.setItem('token', tried);
  if (tried === offered && (response.ok || response.status === 401)) offered = undefined;
  if (response.status !== 401) return response;
  if (tried) return request(path, init);
  throw new Error(NO_KEY);
}

function refreshAll(): void {
  for (const refresh of refreshers) refresh();
}

export function query(path: string, parameters: Record<string, string>): string {
  return `${path}?${new URLSearchParams(parameters).toString()}`;
}

/** What the server says of `path`, read once and never refreshed. */
export function useOnce<T>(path: string): { data?: T; error?: string } {
  const [result, setResult] = useState<{ path?: string; data?: T; error?: string }>({});
  useLayoutEffect(() => {
    call<T>(path).then(
      (data) => setResult({ path, data }),
      (error: Error) => setResult({ path, error: error.message }),
    );
  }, [path]);
  return result.path === path ? result : {};
}

/** What the server says of `path`, kept up to date while the page is in view. */
export function useLive<T>(path: string, { isLive = true } = {}): { data?: T; error?: string } {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  useLayoutEffect(() => {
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
      setResult((earlier) => {
        const later = { ...earlier, ...next };
        // Most polls bring no news, and then nothing is drawn again.
        return JSON.stringify(later) === JSON.stringify(earlier) ? earlier : later;
      });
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
