import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { QueueView } from '../queue/view.ts';
import { useDialog } from './actions/dialog.tsx';
import { NewTask } from './actions/new-task.tsx';
import { NO_KEY, query, STOPPED, takeToken, useLive } from './client.ts';
import { handleKey } from './keys.ts';
import { Landings } from './landing/banner.tsx';
import { LandDialog, type LandOrder } from './landing/land.tsx';
import { lazily } from './lazy.ts';
import { nameOverrides } from './overrides.ts';
import { Night } from './queue/night.tsx';
import { Notices } from './queue/notices.tsx';
import { Queue } from './queue/queue.tsx';
import { Status } from './queue/status.tsx';
import { Disconnected, EmptyTray } from './queue/welcome.tsx';

const [FIRST_ROWS, MORE_ROWS] = [25, 100];
// The queue is shown without waiting for this, which has the diff library.
const useTaskPage = lazily(() => import('./task/task.tsx'));
const selection = (): string => new URLSearchParams(location.hash.slice(1)).get('task') ?? '';

function App(): VNode {
  const [selected, setSelected] = useState(selection());
  const [filter, setFilter] = useState('');
  const [limit, setLimit] = useState(FIRST_ROWS);
  const [landing, openLanding, closeLanding] = useDialog<LandOrder>();
  const { data, error } = useLive<QueueView>(query('queue', { filter, limit: String(limit) }));
  const isDisconnected = error === STOPPED || error === NO_KEY;
  // What the server last said may no longer be true.
  const queue = error ? undefined : data;
  const Task = useTaskPage(Boolean(selected || queue))?.Task;
  const waiting = queue?.groups.find(({ name }) => name === 'answer')?.total;

  useEffect(() => {
    addEventListener('hashchange', () => {
      takeToken();
      setSelected(selection());
    });
    addEventListener('keydown', handleKey);
  }, []);
  useEffect(() => {
    document.title = waiting ? `(${waiting}) intray` : 'intray';
  }, [waiting]);

  const isEmpty = queue?.groups.every(({ total }) => total === 0);
  return (
    <div class={`app ${selected ? 'has-task' : ''}`}>
      <header class="top">
        <a class="brand" href="#">
          <img src="/icon.svg" alt="" /> intray
        </a>
        {queue && <Status queue={queue} />}
        <NewTask />
      </header>
      <div class="banners" role="status">
        <Landings />
        {error && !isDisconnected && <p class="bad">{error}</p>}
        {queue && <Notices queue={queue} isEmpty={Boolean(isEmpty)} />}
      </div>
      {/* Always there: if data could remove the filter, the keys typed into it would become shortcuts. */}
      <Queue
        filter={filter}
        queue={queue}
        selected={selected}
        onFilter={setFilter}
        onMore={() => setLimit(limit + MORE_ROWS)}
        onLand={openLanding}
      />
      <main>
        {isDisconnected ? (
          <Disconnected why={error} />
        ) : selected ? (
          Task && <Task key={selected} id={selected} onLand={openLanding} />
        ) : (
          queue && (isEmpty ? <EmptyTray queue={queue} /> : <Night queue={queue} />)
        )}
      </main>
      {landing && <LandDialog key={landing} order={landing} onClose={closeLanding} />}
    </div>
  );
}

takeToken();
nameOverrides();
render(<App />, document.body);
