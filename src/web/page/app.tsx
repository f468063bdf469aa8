import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { cachedNote, compact } from '../../system/figures.ts';
import type { QueueView } from '../views.ts';
import { useDialog } from './actions/dialog.tsx';
import { NewTask } from './actions/new-task.tsx';
import { keepToken, query, useLive } from './client.ts';
import { handleKey } from './keys.ts';
import { Landings } from './landing/banner.tsx';
import { LandDialog, type LandOrder } from './landing/land.tsx';
import { Queue } from './queue/queue.tsx';
import { Welcome } from './queue/welcome.tsx';
import { Task } from './task/task.tsx';

const PAGE = 50;
const selection = (): string => new URLSearchParams(location.hash.slice(1)).get('task') ?? '';

function App(): VNode {
  const [selected, setSelected] = useState(selection());
  const [filter, setFilter] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const [landing, openLanding, closeLanding] = useDialog<LandOrder>();
  const { data: queue, error } = useLive<QueueView>(query('queue', { filter, limit: String(limit) }));
  const waiting = queue?.groups.find(({ name }) => name === 'answer')?.total;

  useEffect(() => {
    addEventListener('hashchange', () => (keepToken() ? location.reload() : setSelected(selection())));
    addEventListener('keydown', handleKey);
  }, []);
  useEffect(() => {
    document.title = waiting ? `(${waiting}) intray` : 'intray';
  }, [waiting]);

  const isEmpty = queue?.groups.every(({ total }) => total === 0);
  return (
    <div class={`app ${selected ? 'has-task' : ''} ${isEmpty ? 'is-empty' : ''}`}>
      <header class="top">
        <a class="brand" href="#">
          <img src="/icon.svg" alt="" /> intray
        </a>
        {queue && (
          <>
            <span class="tokens" title={cachedNote(queue.cached_tokens_today).trim()}>
              {compact(queue.tokens_today)} tokens today
            </span>
            <span class={`agent ${queue.agent_running ? 'good' : 'ask'}`}>
              <i class="dot" /> {queue.agent_running ? 'Agent running' : 'No agent running'}
            </span>
          </>
        )}
        <NewTask />
      </header>
      <div class="banners" role="status">
        <Landings />
        {error && <p class="bad">{error}</p>}
        {queue?.held && (
          <p class="ask">
            The queue is paused by hand. Go on with <code>intray resume</code>.
          </p>
        )}
        {queue?.pause && (
          <p class="ask">
            <b>
              {queue.pause.backend ? `${queue.pause.backend} is paused` : 'Paused'} until{' '}
              {new Date(queue.pause.resume_at).toLocaleString()}.
            </b>{' '}
            {queue.pause.message} {queue.pause.cure}
          </p>
        )}
      </div>
      {/* Always there: if data could remove the filter, the keys typed into it would become shortcuts. */}
      <Queue
        filter={filter}
        queue={queue}
        selected={selected}
        onFilter={setFilter}
        onMore={() => setLimit(limit + PAGE * 2)}
        onLand={openLanding}
      />
      <main>
        {selected ? (
          <Task key={selected} id={selected} onLand={openLanding} />
        ) : (
          queue && <Welcome queue={queue} isEmpty={Boolean(isEmpty)} />
        )}
      </main>
      {landing && <LandDialog key={landing} order={landing} onClose={closeLanding} />}
    </div>
  );
}

keepToken();
render(<App />, document.body);
