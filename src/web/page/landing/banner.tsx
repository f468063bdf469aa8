import type { VNode } from 'preact';
import { describeRun, isCutShort } from '../../../client/status/landing-words.ts';
import type { LandingRun } from '../../../protocol/landing.ts';
import { useDialog } from '../actions/dialog.tsx';
import { call, useLive } from '../client.ts';
import type { Tone } from '../parts.tsx';
import { LandDialog } from './land.tsx';

/** The landings that run or were interrupted, and the last result. They come from files, so every tab has them. */
export function Landings(): VNode {
  const { data: runs = [] } = useLive<LandingRun[]>('landings');
  const [shown, show, close] = useDialog<{ run: string }>();
  // A banner that could not be dismissed stays, and the page already says when the server is gone.
  const dismiss = (id: string): void => void call('landing/dismiss', { id }).catch(() => {});
  return (
    <div class="landings">
      {runs.map((run) => (
        <div key={run.id} class={`landing-banner ${toneOfRun(run)}`}>
          <i class="dot" />
          <span>
            {describeRun(run)} {run.state === 'interrupted' && 'Open its details to go on.'}
          </span>
          <button type="button" onClick={() => show({ run: run.id })}>
            Details
          </button>
          {run.state !== 'running' && (
            <button type="button" onClick={() => dismiss(run.id)}>
              Dismiss
            </button>
          )}
        </div>
      ))}
      {shown && <LandDialog key={shown} order={shown} onClose={close} />}
    </div>
  );
}

function toneOfRun(run: LandingRun): Tone {
  const { landed = 0, green = 0, already = 0, conflict, breaks } = run.results;
  if (run.state === 'running') return 'busy';
  if (conflict || breaks || run.state === 'failed') return 'bad';
  return isCutShort(run) || landed + green + already < run.tasks ? 'ask' : 'good';
}
