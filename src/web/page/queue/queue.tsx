import type { VNode } from 'preact';
import type { Group, Row } from '../../../client/status/overview.ts';
import { duration } from '../../../system/figures.ts';
import type { QueueView } from '../../views.ts';
import { RetryAll } from '../actions/retry.tsx';
import type { LandOrder } from '../landing/land.tsx';
import { LandButtons } from '../landing/stacks.tsx';
import { Size, toneOf } from '../parts.tsx';

export const GROUP_TITLES: Record<Group, string> = {
  answer: 'Needs your answer',
  land: 'Ready to land',
  pull_request: 'Pull requests',
  failed: 'Failed',
  running: 'Running',
  queued: 'Queued',
  closed: 'Closed',
};

interface Props {
  queue: QueueView | undefined;
  filter: string;
  selected: string;
  onFilter: (filter: string) => void;
  onMore: () => void;
  onLand: (order: LandOrder) => void;
}

export function linkTo({ folder }: Row): string {
  return `#${new URLSearchParams({ task: folder }).toString()}`;
}

export function Queue({ queue, filter, selected, onFilter, onMore, onLand }: Props): VNode {
  const groups = queue?.groups.filter(({ count }) => count > 0) ?? [];
  return (
    <nav aria-label="Queue">
      <input
        type="search"
        placeholder="Filter tasks"
        aria-label="Filter tasks"
        aria-keyshortcuts="/"
        value={filter}
        onKeyDown={(event) => event.key === 'Escape' && !event.isComposing && onFilter('')}
        onInput={(event) => onFilter(event.currentTarget.value)}
      />
      {queue && filter && groups.length === 0 && <p class="faint">No task matches.</p>}
      {groups.map(({ name, count, rows }) => (
        <section key={name}>
          <header>
            <h2>
              {GROUP_TITLES[name]} <span class="count">{count.toLocaleString()}</span>
            </h2>
            {name === 'land' && <LandButtons filter={filter} onLand={onLand} />}
            {name === 'failed' && <RetryAll />}
          </header>
          {rows.map((row) => (
            <QueueRow key={row.folder} row={row} isSelected={row.folder === selected} />
          ))}
          {count > rows.length && (
            <button type="button" class="more" onClick={onMore}>
              Show more of the other {(count - rows.length).toLocaleString()}
            </button>
          )}
        </section>
      ))}
    </nav>
  );
}

function QueueRow({ row, isSelected }: { row: Row; isSelected: boolean }): VNode {
  return (
    <a class={`row ${toneOf(row)}`} href={linkTo(row)} aria-current={isSelected}>
      <i class="dot" />
      <b>{row.task_id}</b>
      <span class="figures">
        <Size diffstat={row.diffstat} /> {row.seconds > 0 && duration(row.seconds)}
      </span>
      <span class="words">{row.activity ?? row.reason?.message ?? (row.stack?.detail || row.title)}</span>
      {row.state === 'running' && <progress max={100} value={row.progress} />}
    </a>
  );
}
