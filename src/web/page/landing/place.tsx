import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import type { Row } from '../../../client/status/overview.ts';
import type { StackPlace as Place } from '../../../protocol/landing.ts';
import type { PlaceView } from '../../landing-views.ts';
import { useDialog } from '../actions/dialog.tsx';
import { query, useLive } from '../client.ts';
import { Badge, Section, toneOf } from '../parts.tsx';
import { ClashEvidence, PLACE_TONES, TaskLink } from './pieces.tsx';
import { PullRequest } from './pull-request.tsx';
import { RedoDialog, type Seen } from './redo.tsx';
import { Stack } from './stacks.tsx';

const MEANINGS: Record<Place['state'], string> = {
  stacked: 'It is green together with the others.',
  resolving: 'It clashes, and a model is putting that right.',
  clash: 'It cannot land as it is.',
  needs: 'It is built on a task that is not in the stack.',
  held: 'The stack could not be judged.',
};
const RELATIONS: Record<Place['state'], string> = {
  stacked: 'Fitted to',
  resolving: 'Clashes with',
  clash: 'Clashes with',
  needs: 'Needs',
  held: 'Fitted to',
};

/** How a task gets to its branch: by a pull request, as part of the task that it resolves, or in the stack. */
export function StackPlace({ view: { row } }: { view: TaskDetails }): VNode | null {
  if (row.pull_request) return <PullRequest id={row.folder} status={row.pull_request} />;
  if (row.resolves) {
    return (
      <Section title="Resolution">
        <p>
          This task resolves a clash of <TaskLink id={row.resolves} />, and lands as part of it.
        </p>
      </Section>
    );
  }
  return row.state === 'done' && row.commit ? <InStack row={row} /> : null;
}

function InStack({ row: { folder, task_id, commit } }: { row: Row }): VNode | null {
  const { data } = useLive<PlaceView>(query('place', { id: folder }));
  const [redo, openRedo, closeRedo] = useDialog<Seen>();
  if (!data || (!data.stack && data.resolutions.length === 0)) return null;
  const { stack, output, resolutions } = data;
  const index = stack?.rows.findIndex((row) => row.folder === folder) ?? 0;
  const place = stack?.rows[index]?.stack;
  return (
    <Section title={stack ? `Place in the stack: ${index + 1} of ${stack.rows.length}` : 'Resolutions'}>
      <div class="landing">
        <div class={`callout land-place ${place ? PLACE_TONES[place.state] : 'quiet'}`}>
          {stack && <b>{place ? MEANINGS[place.state] : 'The agent has not tried it on the current tip.'}</b>}
          {place?.detail && <p class="prose">{place.detail}</p>}
          <ClashEvidence files={place?.files} log={place?.log} output={output} />
          {place?.with.map((other) => (
            <p>
              {RELATIONS[place.state]} <TaskLink id={other} />
            </p>
          ))}
          {resolutions.map((resolution) => (
            <p>
              Resolution <TaskLink id={resolution.task_id} />{' '}
              <Badge tone={toneOf(resolution)}>{resolution.verdict?.replace('_', ' ') ?? resolution.state}</Badge>
            </p>
          ))}
          {place?.state === 'clash' && (
            <button type="button" onClick={() => openRedo({ task_id, commit })}>
              Redo
            </button>
          )}
        </div>
        {stack && <Stack stack={stack} current={task_id} />}
      </div>
      {redo && <RedoDialog key={redo} seen={redo} onClose={closeRedo} />}
    </Section>
  );
}
