/**
 * Remembers the last few results of a job whose answer never changes for a key, such as reading a commit. A job that is
 * still running is not shared, since cancelling the task that began it would fail every other task that waits for it.
 */
export function rememberRecent<T>(size: number): (key: string, compute: () => Promise<T>) => Promise<T> {
  const results = new Map<string, T>();
  return async (key, compute) => {
    const result = results.get(key) ?? (await compute());
    return keepRecent(results, size, key, result);
  };
}

/** Sets a value as the newest in `cache` and returns it. The oldest is dropped if there are then more than `size`. */
export function keepRecent<T>(cache: Map<string, T>, size: number, key: string, value: T): T {
  cache.delete(key);
  cache.set(key, value);
  const [oldest = ''] = cache.keys();
  if (cache.size > size) cache.delete(oldest);
  return value;
}
