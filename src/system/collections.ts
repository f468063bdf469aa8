/** `Map.groupBy`, for callers that need the type to say that no group is empty. */
export function groupBy<T>(items: Iterable<T>, keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  return Map.groupBy(items, keyOf) as Map<string, [T, ...T[]]>;
}
