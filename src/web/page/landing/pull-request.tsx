import type { VNode } from 'preact';
import type { PullRequestStatus } from '../../../protocol/pull-request.ts';
import type { PullRequestView } from '../../landing-views.ts';
import { query, useLive } from '../client.ts';
import { Badge, Section, type Tone } from '../parts.tsx';

const TONES: Record<PullRequestStatus['state'], Tone> = {
  pending: 'ask',
  open: 'busy',
  merged: 'good',
  closed: 'quiet',
};

export function PullRequest({ id, status: { state, url, problem } }: { id: string; status: PullRequestStatus }): VNode {
  const { data } = useLive<PullRequestView | null>(query('pull-request', { id }));
  // The forge gave the address, and another scheme could run a script or start a program.
  const link = url && /^https?:$/.test(URL.parse(url)?.protocol ?? '') ? url : undefined;
  return (
    <Section title={data?.number ? `Pull request #${data.number}` : 'Pull request'}>
      <div class="callout quiet land-place">
        <p class="prose">
          <Badge tone={TONES[state]}>{state}</Badge>{' '}
          {link ? (
            <a class="task-link" href={link} target="_blank" rel="noreferrer">
              {link}
            </a>
          ) : (
            (url ??
            (state === 'merged' ? 'None was opened, since the target has its work.' : 'It is not on the forge.'))
          )}
        </p>
        {data?.head && data.base && (
          <p class="prose faint">
            From <code>{data.head}</code> into <code>{data.base}</code>
          </p>
        )}
        {data?.follow_ups.map(({ items, isWaiting }, index) => (
          <p>
            Follow-up {index + 1}: {items} {items === 1 ? 'comment or failed check' : 'comments or failed checks'},{' '}
            {isWaiting ? 'about to go back to the task' : 'sent back to the task'}
          </p>
        ))}
        {problem && (
          <p class={`callout prose ${problem.cure ? 'bad' : 'ask'}`}>
            <b>{problem.message}</b>
            <br />
            {problem.cure ?? 'The agent tries again by itself.'}
          </p>
        )}
      </div>
    </Section>
  );
}
