/** The circles in a graph, each as its nodes in order. Iterative, since a chain may be 10,000 long. */
export function findCycles(edges: ReadonlyMap<string, readonly string[]>): string[][] {
  const cycles: string[][] = [];
  const finished = new Set<string>();
  for (const start of edges.keys()) {
    const path = [{ node: start, next: 0 }];
    const onPath = new Map([[start, 0]]);
    for (let top; !finished.has(start) && (top = path.at(-1));) {
      const target = edges.get(top.node)?.[top.next++];
      if (target === undefined) {
        finished.add(top.node);
        onPath.delete(top.node);
        path.pop();
      } else if (onPath.has(target)) cycles.push(path.slice(onPath.get(target)).map(({ node }) => node));
      else if (!finished.has(target)) onPath.set(target, path.push({ node: target, next: 0 }) - 1);
    }
  }
  return cycles;
}
