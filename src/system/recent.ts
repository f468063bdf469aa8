/** Remembers the last few results of a job whose answer never changes for a key, such as reading a commit. */
export function rememberRecent<T>(size: number): (key: string, compute: () => Promise<T>) => Promise<T> {
  const results = new Map<string, Promise<T>>();
  return (key, compute) => {
    const result = results.get(key) ?? compute();
    results.delete(key);
    results.set(key, result);
    result.catch(() => results.delete(key));
    const [oldest] = results.keys();
    if (results.size > size && oldest !== undefined) results.delete(oldest);
    return result;
  };
}
