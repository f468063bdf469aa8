import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import { compact, duration } from '../../../system/figures.ts';
import { Actions } from '../actions/actions.tsx';
import { query, useLive } from '../client.ts';
import { Diff } from '../diff/diff.tsx';
import type { LandOrder } from '../landing/land.tsx';
import { Size, StateBadge } from '../parts.tsx';
import { Evidence } from './evidence.tsx';
import { Logs } from './logs.tsx';

const TABS = ['Overview', 'Diff', 'Logs'] as const;

export function Task({ id, onLand }: { id: string; onLand: (order: LandOrder) => void }): VNode {
  const { data: view, error } = useLive<TaskDetails>(query('task', { id }));
  const [tab, setTab] = useState<(typeof TABS)[number]>('Overview');
  if (!view) return <p class="faint padded">{error}</p>;
  const { row } = view;
  const isStopped = row.state !== 'running' && row.state !== 'pending';
  const facts = [
    row.repo?.split('/').at(-1),
    row.branch,
    row.pull_request && `pull request ${row.pull_request.state}`,
    row.pull_request?.url,
    row.pull_request?.problem?.message,
    row.seconds > 0 && duration(row.seconds),
    row.tokens > 0 && `${compact(row.tokens)} tokens`,
    view.outcome?.worker,
  ];

  return (
    <article>
      <header class="task">
        <a class="back" href="#">
          ← Queue
        </a>
        <div class="title">
          <h1>{row.task_id}</h1>
          <StateBadge row={row} />
          <Actions view={view} onLand={onLand} />
        </div>
        <p class="facts">{facts.map((fact) => fact && <span>{fact}</span>)}</p>
        <div role="tablist">
          {(row.repo ? TABS : []).map((name, index) => (
            <button
              type="button"
              role="tab"
              aria-selected={name === tab}
              aria-keyshortcuts={String(index + 1)}
              onClick={() => setTab(name)}
            >
              {name} {name === 'Diff' && <Size diffstat={row.diffstat} />}
            </button>
          ))}
        </div>
      </header>
      <div role="tabpanel" class="padded">
        {tab === 'Overview' && <Evidence view={view} />}
        {tab === 'Diff' && <Diff id={id} commit={row.commit ?? ''} />}
        {tab === 'Logs' && <Logs id={id} names={view.logs} isLive={!isStopped} />}
      </div>
    </article>
  );
}
