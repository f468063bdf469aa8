import type { VNode } from 'preact';
import type { QueueView } from '../../views.ts';
import { toneOf } from '../parts.tsx';
import { GROUP_TITLES, linkTo } from './queue.tsx';

const KEYS = [
  ['j k', 'Next and previous task'],
  ['/', 'Filter'],
  ['1 2 3', 'Overview, diff, logs'],
  ['P', 'Preview landing everything'],
];

/** What the page shows until a task is chosen. */
export function Welcome({ queue, isEmpty }: { queue: QueueView; isEmpty: boolean }): VNode {
  if (isEmpty) {
    return (
      <div class="welcome">
        <img src="/icon.svg" alt="" />
        <h1>Your tray is empty</h1>
        <p>Queue a task from inside a repository, and it appears here.</p>
        <pre>intray add "Make slugify() keep accented letters"</pre>
        <p class="faint">
          Or drop a task file in <code>{queue.home}/inbox</code>
        </p>
      </div>
    );
  }
  const needsYou = queue.groups.slice(0, 3).reduce((sum, { total }) => sum + total, 0);
  return (
    <div class="welcome">
      <h1>
        {needsYou === 0
          ? 'Nothing needs you now'
          : `${needsYou.toLocaleString()} ${needsYou === 1 ? 'decision' : 'decisions'} to make`}
      </h1>
      <div class="tiles">
        {queue.groups.slice(0, 5).map(({ name, total, first }) => (
          <a class={`tile ${first ? toneOf(first) : 'quiet'}`} href={first && linkTo(first)}>
            <b>{total.toLocaleString()}</b> {GROUP_TITLES[name]}
          </a>
        ))}
      </div>
      <dl class="keys">
        {KEYS.map(([keys = '', meaning]) => (
          <div>
            <dt>
              {keys.split(' ').map((key) => (
                <kbd>{key}</kbd>
              ))}
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
