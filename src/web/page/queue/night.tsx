import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Digest, DigestEntry, DigestSection } from '../../../client/status/digest.ts';
import { compact, duration, grouped } from '../../../system/figures.ts';
import type { QueueView } from '../../queue/view.ts';
import { query, useLive } from '../client.ts';
import { Size, type Tone, toneOf } from '../parts.tsx';
import { clockTime } from './notices.tsx';
import { groupTitle, linkTo, placeOf } from './queue.tsx';

const PERIODS = { '12h': 'Last 12 hours', '24h': 'Last 24 hours', '3d': 'Last 3 days', '1w': 'Last week' };
const FIRST_DOUBTS = 3;
const KEYS = { 'j k': 'Next and previous task', '/': 'Search', '1 2 3': 'Overview, diff, logs' };

/** The night's digest, which the page shows until a task is chosen. */
export function Night({ queue }: { queue: QueueView }): VNode {
  const [since, setSince] = useState('24h');
  const { data: digest, error } = useLive<Digest>(query('digest', { since }));
  const decisions = queue.groups.slice(0, 3).reduce((sum, { total }) => sum + total, 0);
  return (
    <div class="night">
      <header>
        <h1>
          {decisions === 0
            ? 'No decisions to make'
            : `${grouped(decisions)} ${decisions === 1 ? 'decision' : 'decisions'} to make`}
        </h1>
        <select
          aria-label="Period of the digest"
          value={since}
          onChange={(event) => setSince(event.currentTarget.value)}
        >
          {Object.entries(PERIODS).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
        <button type="button" class="to-list" onClick={() => document.getElementById('filter')?.focus()}>
          Search all tasks
        </button>
      </header>
      <p class="faint">{error ?? (digest ? headline(digest) : 'Reading the digest…')}</p>
      <div class="tiles">
        {queue.groups.slice(0, 5).map(({ name, total, first }) => (
          <a class={`tile ${first ? toneOf(first) : 'quiet'}`} href={first && linkTo(first.folder)}>
            <b>{grouped(total)}</b> {groupTitle(name, queue)}
          </a>
        ))}
      </div>
      {digest && (
        <>
          <Entries title="Needs you" tone="ask" section={digest.needs_you} />
          <Entries title="Ready" tone="good" section={digest.ready} />
          <Entries title="Failed" tone="bad" section={digest.failed} />
          <Entries title="Passed, with nothing left to land" tone="quiet" section={digest.finished} />
          {digest.earlier_failures > 0 && (
            <p class="faint">Earlier failures that are still open: {grouped(digest.earlier_failures)}.</p>
          )}
        </>
      )}
      <p class="keys">
        {Object.entries(KEYS).map(([keys, meaning]) => (
          <span>
            {keys.split(' ').map((key) => (
              <kbd>{key}</kbd>
            ))}{' '}
            {meaning}
          </span>
        ))}
      </p>
    </div>
  );
}

function headline({ since, totals: { tasks, passed, seconds, tokens } }: Digest): string {
  if (tasks === 0) return `No task has stopped since ${clockTime(since)}.`;
  const share = `${grouped(passed)} of ${grouped(tasks)} passed`;
  return `${share} since ${clockTime(since)}, in ${duration(seconds)} of work and ${compact(tokens)} tokens.`;
}

function Entries({ title, tone, section }: { title: string; tone: Tone; section: DigestSection }): VNode | null {
  const { count, tasks } = section;
  if (count === 0) return null;
  return (
    <section class={tone}>
      <h2>
        {title} <span class="count">{grouped(count)}</span>
      </h2>
      <ul>
        {tasks.map((task) => (
          <li key={task.task_id}>
            <Entry task={task} />
          </li>
        ))}
        {count > tasks.length && <li class="rest">And {grouped(count - tasks.length)} more in the list.</li>}
      </ul>
    </section>
  );
}

function Entry({ task }: { task: DigestEntry }): VNode {
  const { verdict, reason, stack, pull_request } = task;
  const isTroubled = pull_request?.problem || (stack && stack.state !== 'stacked');
  const standing = pull_request
    ? `The pull request is ${pull_request.state}. ${pull_request.problem?.message ?? ''}`
    : stack
      ? stack.detail || (stack.state === 'stacked' && 'It passes together with the rest.')
      : verdict !== 'PASS' && reason?.message;
  const doubts = task.doubts.filter((doubt) => doubt !== standing);
  return (
    <a class={`entry ${isTroubled ? 'ask' : ''}`} href={linkTo(task.task_id)}>
      <i class="dot" />
      <b>{task.title || task.task_id}</b>
      <Size diffstat={task.diffstat} />
      <small>
        {placeOf(task)}
        {task.repo && ` · ${duration(task.seconds)} · ${compact(task.tokens)} tokens`}
      </small>
      {standing && <p>{standing}</p>}
      {doubts.slice(0, FIRST_DOUBTS).map((doubt) => (
        <p class="doubted">Doubt: {doubt}</p>
      ))}
      {doubts.length > FIRST_DOUBTS && <p class="doubted">And {doubts.length - FIRST_DOUBTS} more.</p>}
    </a>
  );
}
