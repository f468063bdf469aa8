/**
 * Remembers the last few results of a job whose answer never changes for a key, such as reading a commit. A job that is
 * still running is not shared, since cancelling the task that began it would fail every other task that waits for it.
 */
export function rememberRecent<T>(size: number): (key: string, compute: () => Promise<T>) => Promise<T> {
  const results = new Map<string, T>();
  return async (key, compute) => {
    const result = results.get(key) ?? (await compute());
    results.delete(key);
    results.set(key, result);
    const [oldest] = results.keys();
    if (results.size > size && oldest !== undefined) results.delete(oldest);
    return result;
  };
}
