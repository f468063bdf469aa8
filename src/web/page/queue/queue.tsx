import type { VNode } from 'preact';
import type { Group, Row } from '../../../client/status/overview.ts';
import type { StackPlace } from '../../../protocol/landing.ts';
import { duration, grouped } from '../../../system/figures.ts';
import type { QueueView } from '../../queue/view.ts';
import { RetryAll } from '../actions/retry.tsx';
import type { LandOrder } from '../landing/land.tsx';
import { LandButtons } from '../landing/stacks.tsx';
import { Badge, Size, StateBadge, toneOf } from '../parts.tsx';

const GROUP_TITLES: Record<Group, string> = {
  answer: 'Needs your answer',
  land: 'Ready to land',
  pull_request: 'Pull requests',
  failed: 'Failed',
  running: 'Running',
  queued: 'Queued',
  closed: 'Closed',
};

const STACK_WORDS: Record<StackPlace['state'], string> = {
  stacked: 'Stacked',
  resolving: 'Resolving',
  clash: 'Clash',
  needs: 'Needs another',
  held: 'Held',
};

interface Props {
  queue: QueueView | undefined;
  filter: string;
  selected: string;
  onFilter: (filter: string) => void;
  onMore: () => void;
  onLand: (order: LandOrder) => void;
}

export function linkTo(task: string): string {
  return `#${new URLSearchParams({ task }).toString()}`;
}

export function groupTitle(name: Group, { groups }: QueueView): string {
  return groups.find((group) => group.name === name)?.first?.interrupted ? 'Interrupted' : GROUP_TITLES[name];
}

export function Queue({ queue, filter, selected, onFilter, onMore, onLand }: Props): VNode {
  const groups = queue?.groups.filter(({ count }) => count > 0) ?? [];
  return (
    <nav aria-label="Queue">
      <input
        type="search"
        id="filter"
        placeholder="Search prompts, branches and files"
        aria-label="Filter tasks"
        aria-keyshortcuts="/"
        value={filter}
        onKeyDown={(event) => event.key === 'Escape' && !event.isComposing && onFilter('')}
        onInput={(event) => onFilter(event.currentTarget.value)}
      />
      {queue && filter && groups.length === 0 && <p class="faint">No task matches.</p>}
      {queue && filter && !queue.is_searched && <p class="faint">Older tasks are still being searched.</p>}
      {queue &&
        groups.map(({ name, count, rows }) => (
          <section key={name}>
            <header>
              <h2>
                {groupTitle(name, queue)} <span class="count">{grouped(count)}</span>
              </h2>
              {name === 'land' && <LandButtons filter={filter} onLand={onLand} />}
              {name === 'failed' && <RetryAll />}
            </header>
            {rows.map((row) => (
              <QueueRow
                key={row.folder}
                row={row}
                group={name}
                isSelected={[row.folder, row.task_id].includes(selected)}
              />
            ))}
            {count > rows.length && (
              <button type="button" class="more" onClick={onMore}>
                Show more of the other {grouped(count - rows.length)}
              </button>
            )}
          </section>
        ))}
    </nav>
  );
}

function QueueRow({ row, group, isSelected }: { row: Row; group: Group; isSelected: boolean }): VNode {
  const { stack } = row;
  const words =
    group !== 'closed' &&
    (row.activity ?? (stack?.detail || row.pull_request?.problem?.message || row.reason?.message));
  return (
    <a
      class={`row ${toneOf(row)} ${group === 'closed' ? 'closed' : ''}`}
      href={linkTo(row.folder)}
      aria-current={isSelected}
    >
      <i class="dot" />
      <b>{row.title || row.task_id}</b>
      <span>
        {group === 'closed' && <StateBadge row={row} />}
        {stack && <Badge tone={toneOf(row)}>{STACK_WORDS[stack.state]}</Badge>}
      </span>
      <span class="under">
        <span class="words">{placeOf(row)}</span>
        <Size diffstat={row.diffstat} />
        {row.seconds > 0 && !row.interrupted && <span>{duration(row.seconds)}</span>}
      </span>
      {words && <span class="words">{words}</span>}
      {row.state === 'running' && !row.interrupted && <progress aria-label="Progress" max={100} value={row.progress} />}
    </a>
  );
}

/** The repository's name and the task's id, which tell apart two tasks with one title. */
export function placeOf({ repo, task_id }: Pick<Row, 'repo' | 'task_id'>): string {
  return repo ? `${repo.split('/').at(-1)} · ${task_id}` : 'Not read as a task';
}
