import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { describeRun, isCutShort } from '../../../client/status/landing-words.ts';
import type { RunView } from '../../landing-views.ts';
import { ConfirmButton } from '../actions/dialog.tsx';
import { call, query, useLive } from '../client.ts';
import { countTasks, Problem } from './pieces.tsx';
import type { Seen } from './redo.tsx';
import { type Offered, OfferedTasks, Results } from './results.tsx';

export type Start = (
  tasks: (Seen & Pick<Offered, 'refit'>)[],
  options: { preview: boolean; onto?: string; repo?: string },
) => void;

interface Props {
  id: string;
  isSending: boolean | undefined;
  start: Start;
  onKind: (isPreview: boolean) => void;
  onRedo: (seen: Seen) => void;
  onClose: () => void;
}

/** A landing as its record has it, whoever started it: its progress, then its results and the next actions. */
export function RunBody({ id, isSending, start, onKind, onRedo, onClose }: Props): VNode {
  const { data: view, error } = useLive<RunView>(query('landing', { id }));
  const [stopError, setStopError] = useState<string>();
  useEffect(() => view && onKind(view.run.preview), [view?.run.preview]);
  if (!view) return <Problem message={error} />;

  const { run, tasks, landings, onto, repo, isStopping } = view;
  const isRunning = run.state === 'running';
  const results = landings.flatMap((landing) => landing.tasks);
  const decided = new Set(results.map(({ task_id }) => task_id));
  const undecided = tasks.filter(({ task_id }) => !decided.has(task_id));
  const green = results.flatMap(({ task_id, result, commit = null }) =>
    result === 'green' ? { task_id, commit } : [],
  );
  const isWorthRepeating = isCutShort(run) || results.some(({ result }) => result === 'held' || result === 'changed');
  const stop = (): void => void call('landing/stop', { id }).catch((failure: Error) => setStopError(failure.message));
  return (
    <>
      <Problem message={error ?? stopError} />
      <p role="status" class={isCutShort(run) ? 'callout ask prose' : 'prose'}>
        {isRunning && isStopping ? 'Stopping…' : describeRun(run)}
        {isRunning && <progress aria-label="Progress" />}
      </p>
      <Results view={view} start={start} onRedo={onRedo} />
      <OfferedTasks tasks={undecided} />
      {isRunning && <p class="faint land-note">Close does not stop it. Its progress stays at the top of the page.</p>}
      <footer>
        {isRunning && (
          <button type="button" class="land-aside" disabled={isStopping} onClick={stop}>
            Stop
          </button>
        )}
        {!isRunning && isWorthRepeating && (
          <button type="button" class="land-aside" onClick={() => start(tasks, { preview: true, onto, repo })}>
            Preview again
          </button>
        )}
        <button type="button" onClick={onClose}>
          Close
        </button>
        {run.state === 'finished' && green[0] && (
          <ConfirmButton disabled={isSending} onClick={() => start(green, { preview: false, onto, repo })}>
            Land {green.length === 1 ? green[0].task_id : countTasks(green.length)}
          </ConfirmButton>
        )}
      </footer>
    </>
  );
}
