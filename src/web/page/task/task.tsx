import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TaskDetails } from '../../../client/details.ts';
import { compact, duration } from '../../../system/figures.ts';
import { Actions } from '../actions/actions.tsx';
import { query, useLive } from '../client.ts';
import { Diff, DiffSize, type Since } from '../diff/diff.tsx';
import { useGrammars } from '../diff/lines.tsx';
import type { LandOrder } from '../landing/land.tsx';
import { StateBadge } from '../parts.tsx';
import { useAddress } from './address.ts';
import { Evidence } from './evidence.tsx';
import { Logs } from './logs.tsx';

const TABS = ['Overview', 'Diff', 'Logs'] as const;

export function Task({ id, onLand }: { id: string; onLand: (order: LandOrder) => void }): VNode {
  const { data: view, error } = useLive<TaskDetails>(query('task', { id }));
  const [named, setNamed] = useAddress('tab');
  const [since, setSince] = useState<Since>('base');
  // They load while the task is read, so that its code is drawn once, in colour.
  useGrammars();
  const back = (
    <a class="back" href="#">
      ← Queue
    </a>
  );
  if (!view) {
    return (
      <p class="faint padded">
        {back} {error}
      </p>
    );
  }
  const { row } = view;
  const tab = (row.repo && TABS.find((name) => name.toLowerCase() === named)) || 'Overview';
  const isStopped = row.state !== 'running' && row.state !== 'pending';
  const facts = [
    row.repo?.split('/').at(-1),
    row.branch,
    row.pull_request && `pull request ${row.pull_request.state}`,
    row.seconds > 0 && duration(row.seconds),
    row.tokens > 0 && `${compact(row.tokens)} tokens`,
    view.outcome?.worker,
  ];

  return (
    <article>
      <header class="task">
        {back}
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
              onClick={() => setNamed(name === 'Overview' ? null : name.toLowerCase())}
            >
              {name} {name === 'Diff' && <DiffSize view={view} since={since} />}
            </button>
          ))}
        </div>
      </header>
      <div role="tabpanel" class="padded">
        <h2 class="spoken">{tab}</h2>
        {tab === 'Overview' && <Evidence view={view} />}
        {tab === 'Diff' && <Diff view={view} since={since} onSince={setSince} />}
        {tab === 'Logs' && <Logs id={id} isLive={!isStopped} />}
      </div>
    </article>
  );
}
