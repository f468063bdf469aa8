import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { BranchStack } from '../../landing-views.ts';
import { Modal, useDialog } from '../actions/dialog.tsx';
import { useLive } from '../client.ts';
import { Badge, KeyButton } from '../parts.tsx';
import type { LandOrder } from './land.tsx';
import { Branch, countTasks, PLACE_TONES, Problem, TaskLink } from './pieces.tsx';

const FIRST_ROWS = 12;

/** What can be done with all the tasks that are ready to land and match the filter. */
export function LandButtons({ filter, onLand }: { filter: string; onLand: (order: LandOrder) => void }): VNode {
  const [shown, show, close] = useDialog<object>();
  return (
    <div class="land-buttons">
      <button type="button" onClick={() => show({})}>
        Stacks
      </button>
      <KeyButton shortcut="P" onClick={() => onLand({ filter, preview: true })}>
        Preview all
      </KeyButton>
      <button type="button" onClick={() => onLand({ filter, preview: false })}>
        Land all
      </button>
      {shown && <StacksDialog key={shown} onClose={close} />}
    </div>
  );
}

function StacksDialog({ onClose }: { onClose: () => void }): VNode {
  const { data: stacks, error } = useLive<BranchStack[]>('stacks');
  return (
    <Modal title="Stacks" onClose={onClose}>
      <div class="landing">
        <p>The tasks that are ready for each branch, in the order in which they land.</p>
        <Problem message={error} />
        {stacks?.map((stack) => (
          <Stack key={`${stack.repo} ${stack.branch}`} stack={stack} />
        ))}
        <footer>
          <button type="button" onClick={onClose}>
            Close
          </button>
        </footer>
      </div>
    </Modal>
  );
}

/** A long stack starts folded, around the `current` task if there is one. */
export function Stack({ stack: { repo, branch, rows }, current }: { stack: BranchStack; current?: string }): VNode {
  const [isWhole, setIsWhole] = useState(false);
  const index = rows.findIndex(({ task_id }) => task_id === current);
  const from = Math.max(0, Math.min(index - FIRST_ROWS / 2, rows.length - FIRST_ROWS));
  const shown = isWhole ? rows : rows.slice(from, from + FIRST_ROWS);
  return (
    <>
      <Branch repo={repo} branch={branch}>
        {shown.map(({ task_id, title, stack: place }) => (
          <li key={task_id} aria-current={task_id === current}>
            <Badge tone={place ? PLACE_TONES[place.state] : 'quiet'}>{place?.state ?? 'untried'}</Badge>
            <div>
              <TaskLink id={task_id} /> <span class="faint">{title}</span>
              {task_id !== current && place?.detail && <p class="prose faint">{place.detail}</p>}
            </div>
          </li>
        ))}
      </Branch>
      {shown.length < rows.length && (
        <button type="button" onClick={() => setIsWhole(true)}>
          Show all {countTasks(rows.length)}
        </button>
      )}
    </>
  );
}
