import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { query, useLive } from '../client.ts';

/** Follows the newest log until the reader picks one. */
export function Logs({ id, names, isLive }: { id: string; names: string[]; isLive: boolean }): VNode {
  const [picked, setPicked] = useState<string>();
  const name = picked ?? names.at(-1);
  if (!name) return <p class="faint">There are no logs: the task has not run yet, or they have expired.</p>;
  return (
    <>
      <select aria-label="Log" value={name} onChange={(event) => setPicked(event.currentTarget.value)}>
        {names.map((each) => (
          <option>{each}</option>
        ))}
      </select>
      <Log key={name} path={query('log', { id, name })} isLive={isLive} />
    </>
  );
}

function Log({ path, isLive }: { path: string; isLive: boolean }): VNode {
  const { data, error } = useLive<{ text: string; isCut: boolean }>(path, { isLive });
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [data?.text]);
  return (
    <pre
      class="log"
      ref={box}
      tabIndex={0}
      onScroll={({ currentTarget: it }) => (isAtEnd.current = it.scrollHeight - it.scrollTop - it.clientHeight < 24)}
    >
      {data?.isCut && '[The start is left out. “intray logs” prints all of it.]\n'}
      {data?.text ?? error}
    </pre>
  );
}
