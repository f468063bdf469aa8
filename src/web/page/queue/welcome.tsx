import type { VNode } from 'preact';
import type { QueueView } from '../../queue/view.ts';
import { STOPPED } from '../client.ts';
import { Command } from '../parts.tsx';
import { describeWaiting } from './notices.tsx';

/** The steps from a home without tasks to a task that runs. */
export function EmptyTray({ queue }: { queue: QueueView }): VNode {
  const isWaiting = queue.inbox.count > 0;
  return (
    <div class="welcome">
      <img src="/icon.svg" alt="" />
      <h1>{isWaiting ? 'Ready for an agent' : 'Your tray is empty'}</h1>
      {isWaiting ? (
        <p>{describeWaiting(queue)}</p>
      ) : (
        <>
          <p>Queue a task from inside a repository, and it appears here.</p>
          <Command>{queue.commands.add}</Command>
          <p class="faint">
            Or drop a task file in <code>{queue.home}/inbox</code>
          </p>
        </>
      )}
      {!queue.agent_running && (
        <>
          <p>Tasks run only while an agent does. Start one in a terminal, and leave it running.</p>
          <Command>{queue.commands.run}</Command>
        </>
      )}
    </div>
  );
}

/** Takes the place of the tasks when the page cannot know how they stand. */
export function Disconnected({ why }: { why: string }): VNode {
  return (
    <div class="welcome" role="alert">
      <img src="/icon.svg" alt="" />
      <h1>Not connected</h1>
      <p>{why}</p>
      {why === STOPPED && (
        <p class="faint">Your tasks are safe, and an agent that is running goes on without the page.</p>
      )}
    </div>
  );
}
