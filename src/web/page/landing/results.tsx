import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { LandResult } from '../../../protocol/landing.ts';
import type { Refit, RunView } from '../../landing-views.ts';
import { Badge, type Tone } from '../parts.tsx';
import { Branch, ClashEvidence, TaskLink } from './pieces.tsx';
import type { Seen } from './redo.tsx';
import type { Start } from './run.tsx';

const TONES: Record<LandResult['result'], Tone> = {
  landed: 'good',
  green: 'good',
  already: 'quiet',
  conflict: 'bad',
  breaks: 'bad',
  needs: 'ask',
  held: 'ask',
  changed: 'ask',
  unfit: 'ask',
};
const CHANGED = 'It has changed since you saw it, so it did not land. Look at it again first.';
const FIELDS = { onto: 'Branch to land on', repo: 'Where the repository is now' };

/** A task as the user sees it before it has a result. */
export type Offered = RunView['tasks'][number] & { title?: string; refit?: Refit | null };

interface Props {
  view: RunView;
  start: Start;
  onRedo: (seen: Seen) => void;
}

export function Results(props: Props): VNode {
  return (
    <>
      {props.view.landings.map(({ repo, branch, tasks }) => (
        <Branch repo={repo} branch={branch}>
          {tasks.map((outcome) => (
            <Result key={outcome.task_id} outcome={outcome} {...props} />
          ))}
        </Branch>
      ))}
    </>
  );
}

/** Tasks that have no result yet, by the branch that each is for. */
export function OfferedTasks({ tasks }: { tasks: Offered[] }): VNode {
  const branches = Map.groupBy(tasks, ({ repo, branch }) => `${repo} ${branch}`);
  return (
    <>
      {[...branches.values()].map((own) => (
        <Branch repo={own[0]?.repo ?? null} branch={own[0]?.branch ?? null}>
          {own.map(({ task_id, title, commit, refit }) => (
            <li>
              <code class="faint">{commit?.slice(0, 8)}</code>
              <div>
                <TaskLink id={task_id} /> <span class="faint">{title}</span>
                {refit && <Refitted refit={refit} />}
              </div>
            </li>
          ))}
        </Branch>
      ))}
    </>
  );
}

function Refitted({ refit }: { refit: Refit }): VNode {
  return (
    <p>
      It lands as <TaskLink id={refit.task_id} /> remade it, <code>{refit.commit?.slice(0, 8)}</code>
      {refit.with.length > 0 &&
        `, if the branch has or now gets ${refit.with.join(' and ')}. Otherwise its own change lands`}
      .
    </p>
  );
}

function Result({ outcome, view, start, onRedo }: Props & { outcome: LandResult }): VNode {
  const { task_id, result, detail, files, log, redo, asks } = outcome;
  const clash = result === 'conflict' || result === 'breaks' ? view.clashes[task_id] : undefined;
  const seen = { task_id, commit: view.tasks.find((task) => task.task_id === task_id)?.commit ?? null };
  // The field below takes the place of the command that the message ends with.
  const words = result === 'changed' ? CHANGED : asks ? detail.replace(/: intray land .*/s, '.') : detail;
  const refit = Object.hasOwn(view.refits, task_id) && view.refits[task_id];
  const where = { onto: view.onto, repo: view.repo };
  return (
    <li>
      <Badge tone={TONES[result]}>{result}</Badge>
      <div>
        <TaskLink id={task_id} /> <code class="faint">{outcome.commit?.slice(0, 8)}</code>
        {words && <p class="prose faint">{words}</p>}
        {refit && <Refitted refit={refit} />}
        <ClashEvidence files={files} log={log} output={clash?.output} />
        {clash?.resolution && (
          <p>
            Its resolution is <TaskLink id={clash.resolution} />.
          </p>
        )}
        {clash?.isRedone && <p>It has been queued again as a new task.</p>}
        {clash && redo && !clash.isRedone && (
          <button type="button" aria-label={`Redo ${task_id}`} onClick={() => onRedo(seen)}>
            Redo
          </button>
        )}
        {asks && (
          <Ask label={FIELDS[asks]} onGiven={(value) => start([seen], { ...where, preview: true, [asks]: value })} />
        )}
      </div>
    </li>
  );
}

/** Asks for `--onto` or `--repo`. It only previews, so Enter is safe here. */
function Ask({ label, onGiven }: { label: string; onGiven: (value: string) => void }): VNode {
  const [value, setValue] = useState('');
  const submit = (event: Event): void => {
    event.preventDefault();
    if (value.trim()) onGiven(value.trim());
  };
  return (
    <form class="land-ask" onSubmit={submit}>
      <label>
        {label}
        <input required spellcheck={false} value={value} onInput={(event) => setValue(event.currentTarget.value)} />
      </label>
      <button>Preview there</button>
    </form>
  );
}
