import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { LogName, LogPart, LogPiece } from '../../../client/story/logs.ts';
import { call, query, useLive } from '../client.ts';
import { useAddress } from './address.ts';

const POLL_MS = 1000;
const MOST_UNFOLDED = { lines: 12, characters: 1500 };

/** Follows the newest log until the reader picks one, or scrolls up in one. */
export function Logs({ id, isLive }: { id: string; isLive: boolean }): VNode {
  const { data: logs, error } = useLive<LogName[]>(query('logs', { id }), { isLive });
  const [picked, pick] = useAddress('log');
  if (!logs) return <p class="faint">{error}</p>;
  const name = (logs.find((log) => log.name === picked) ?? logs.at(-1))?.name;
  if (!name) return <p class="faint">There are no logs: the task has not run yet, or they have expired.</p>;
  return (
    <>
      <select aria-label="Log" value={name} onChange={(event) => pick(event.currentTarget.value)}>
        {logs.map((log) => (
          <option key={log.name} value={log.name}>
            {log.label}
          </option>
        ))}
      </select>
      <Log key={name} id={id} name={name} isLive={isLive} onStay={() => picked !== name && pick(name)} />
    </>
  );
}

function Log({ id, name, isLive, onStay }: { id: string; name: string; isLive: boolean; onStay: () => void }): VNode {
  const { pieces, error } = usePieces(id, name, isLive);
  const box = useRef<HTMLDivElement>(null);
  const height = useRef(0);
  // The place is measured here, not on `scroll`, whose event may come after the next lines have.
  const isAtEnd = (it: HTMLElement): boolean => height.current - it.scrollTop - it.clientHeight < 24;
  useLayoutEffect(() => {
    const it = box.current;
    if (!it) return;
    if (isAtEnd(it)) it.scrollTo(0, it.scrollHeight);
    height.current = it.scrollHeight;
  }, [pieces]);
  return (
    <div
      class="log"
      role="region"
      aria-label="The log's text"
      ref={box}
      tabIndex={0}
      onScroll={({ currentTarget: it }) => {
        height.current = it.scrollHeight;
        if (!isAtEnd(it)) onStay();
      }}
    >
      {pieces.map((piece) => (
        <Piece {...piece} />
      ))}
      {error}
    </div>
  );
}

function Piece({ kind, text }: LogPiece): VNode {
  const isLong = text.length > MOST_UNFOLDED.characters || text.split('\n').length > MOST_UNFOLDED.lines;
  if (kind !== 'output' || !isLong) return <span class={`log-${kind}`}>{text}</span>;
  return (
    <details class="log-output">
      <summary>Long output, which ends: {text.trimEnd().split('\n').at(-1)?.slice(-100)}</summary>
      {text}
    </details>
  );
}

/** Reads a log to its end, and then only what is added. */
function usePieces(id: string, name: string, isLive: boolean): { pieces: LogPiece[]; error?: string } {
  const [pieces, setPieces] = useState<LogPiece[]>([]);
  const [error, setError] = useState<string>();
  const position = useRef(0);
  useEffect(() => {
    let timer: number | undefined;
    let isOver = false;
    const read = async (): Promise<void> => {
      const from = position.current;
      const part = await call<LogPart>(query('log', { id, name, from: String(from) })).catch((fault: Error) => fault);
      if (isOver) return;
      const hasFailed = part instanceof Error;
      setError(hasFailed ? part.message : undefined);
      if (!hasFailed) {
        position.current = part.next;
        if (part.pieces.length > 0) setPieces((earlier) => [...earlier, ...part.pieces]);
        if (part.hasMore || (!isLive && part.next > from)) return read();
      }
      if (isLive) timer = window.setTimeout(() => void read(), POLL_MS);
    };
    void read();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [id, name, isLive]);
  return { pieces, error };
}
