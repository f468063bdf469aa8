import type { VNode } from 'preact';
import type { Group } from '../../../client/status/groups.ts';
import { grouped } from '../../../system/figures.ts';
import type { QueueView } from '../../queue/view.ts';
import { Command } from '../parts.tsx';
import { OrderButton } from './status.tsx';

/** Whatever keeps tasks from running, each with its cure. */
export function Notices({ queue, isEmpty }: { queue: QueueView; isEmpty: boolean }): VNode {
  const waiting = !queue.agent_running && !isEmpty && describeWaiting(queue);
  return (
    <>
      {queue.config_fault && (
        <div class="queue-notice bad">
          <p>
            <b>The config has a fault.</b> {queue.config_fault}
            <br />
            Mend the file, and this notice goes away. Until then you can read tasks here, but not add, answer or land
            them. {queue.agent_running ? 'The agent keeps its last good config.' : 'An agent cannot start.'}
          </p>
        </div>
      )}
      {waiting && (
        <div class="queue-notice ask">
          <p>
            <b>No agent is running.</b> {waiting} Start one with <Command>{queue.commands.run}</Command>
          </p>
        </div>
      )}
      {queue.held && (
        <div class="queue-notice ask">
          <p>
            <b>The queue is paused by hand.</b> Tasks that have started will finish, and no other starts.
          </p>
          <OrderButton path="resume" label="Resume" />
        </div>
      )}
      {queue.pauses.map(({ backend, code, since, resume_at, message, cure }) => (
        <div class="queue-notice ask" key={`${backend} ${since}`}>
          <p>
            <b>
              {backend ? `The backend ${backend}` : 'The queue'} is paused until {clockTime(resume_at)}.
            </b>{' '}
            {message}
            <br />
            {cure.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <Command>{part}</Command> : part))}
          </p>
          <OrderButton path="lift-pause" body={{ backend, code, since }} label="Try again now" />
        </div>
      ))}
    </>
  );
}

export function clockTime(time: string): string {
  return new Date(time).toLocaleString([], {
    weekday: 'short',
    month: 'short',
    day: 'numeric',
    hour: 'numeric',
    minute: '2-digit',
  });
}

/** What an agent would take up, in sentences. It is empty if there is nothing. */
export function describeWaiting({ groups, inbox: { count, names } }: QueueView): string {
  const tasks = (group: Group, one: string, many: string): string => {
    const total = groups.find(({ name }) => name === group)?.total ?? 0;
    return total > 1 ? `${grouped(total)} tasks ${many}.` : total === 1 ? `1 task ${one}.` : '';
  };
  const more = count > names.length ? ` and ${grouped(count - names.length)} more` : '';
  return [
    tasks('running', 'was interrupted when its agent stopped', 'were interrupted when their agent stopped'),
    tasks('queued', 'is queued', 'are queued'),
    count > 0 && `${names.join(', ')}${more} ${count === 1 ? 'waits' : 'wait'} in the inbox.`,
  ]
    .filter(Boolean)
    .join(' ');
}
