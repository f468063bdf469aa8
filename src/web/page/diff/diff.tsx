import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import type { FileList } from '../../../client/diff-files.ts';
import type { Diffstat } from '../../../protocol/evidence.ts';
import { useDraft } from '../actions/drafts.ts';
import { query, useLive } from '../client.ts';
import { Size } from '../parts.tsx';
import { type Comment, FollowUp } from './comments.tsx';
import { FileName, sizeOf } from './file-facts.tsx';
import { File } from './file.tsx';

const LANDING = {
  rest: 'Part of this task has landed. This is the rest, which Land will apply.',
  resolution:
    'This is the task as it was remade to fit the stack. If it lands without the tasks that it was fitted to, its own change lands instead.',
};

export type Since = 'base' | 'earlier' | 'own';

interface Compared {
  view: TaskDetails;
  since: Since;
}

export function Diff({ view, since, onSince }: Compared & { onSince: (since: Since) => void }): VNode {
  const id = view.row.folder;
  const [layout, setLayout] = useDraft<'unified' | 'split'>('diff layout', 'unified');
  const [comments, setComments] = useDraft<Comment[]>(`comments ${id}`, []);
  const { list, error, files, diffstat } = useChanges({ view, since });
  const isRemade = list?.landing === 'resolution' || view.row.stack?.resolution !== undefined || since === 'own';

  return (
    <div class="changes">
      <div class="changes-bar">
        <p>
          <b>{list && (files.length === 1 ? '1 file' : `${files.length} files`)}</b> <Size diffstat={diffstat} />
        </p>
        {(list?.hasEarlier || isRemade) && (
          <Choice
            label="What to compare"
            names={{
              base: isRemade ? 'In the stack' : 'All changes',
              ...(isRemade && { own: 'Its own change' }),
              ...(list?.hasEarlier && { earlier: 'Since the last attempt' }),
            }}
            value={since}
            onChoose={onSince}
          />
        )}
        <Choice
          label="Layout"
          names={{ unified: 'Unified', split: 'Side by side' }}
          value={layout}
          onChoose={setLayout}
        />
      </div>
      {error && <p class="callout bad">{error}</p>}
      {list?.landing && <p class="callout busy">{LANDING[list.landing]}</p>}
      {list?.isKept && (
        <p class="callout ask">
          Git no longer has this task’s commits. This is the patch that was kept, without images or more context.
        </p>
      )}
      {list && !error && files.length === 0 && <p class="faint">Nothing has changed.</p>}
      {list && files.length > 0 && (
        <div class="changes-body" key={`${list.from} ${list.to}`}>
          <Contents list={list} />
          <div>
            {files.map((file, index) => (
              <File id={id} list={list} file={file} index={index} {...{ layout, comments, setComments }} />
            ))}
          </div>
        </div>
      )}
      {comments.length > 0 && <FollowUp view={view} shown={list} comments={comments} setComments={setComments} />}
    </div>
  );
}

/** The totals of what the diff shows, which are not the task's own once a part has landed or it was remade. */
export function DiffSize(compared: Compared): VNode {
  return <Size diffstat={useChanges(compared).diffstat} />;
}

function useChanges({ view, since }: Compared): {
  list?: FileList;
  error?: string;
  files: FileList['files'];
  diffstat: Diffstat;
} {
  const { folder: id, commit, state, settled, stack } = view.row;
  // The list is read again whenever the task moves on.
  const version = [
    commit,
    state,
    settled,
    stack?.state,
    stack?.resolution,
    stack?.with,
    Boolean(view.config_problem),
  ].join();
  const { data: list, error } = useLive<FileList>(query('diff', { id, since, version }), { isLive: false });
  const files = error ? [] : (list?.files ?? []);
  const sum = (key: 'insertions' | 'deletions'): number => files.reduce((total, file) => total + file[key], 0);
  return {
    list,
    error,
    files,
    diffstat: { files: files.length, insertions: sum('insertions'), deletions: sum('deletions') },
  };
}

function Contents({ list }: { list: FileList }): VNode {
  return (
    <ul class="changes-list" aria-label="Changed files">
      {list.files.map((file, index) => (
        <li>
          <button type="button" title={file.path} onClick={() => goToFile(index)}>
            <FileName path={file.path} /> <Size diffstat={sizeOf(file)} />
          </button>
        </li>
      ))}
    </ul>
  );
}

function goToFile(index: number): void {
  const file = document.querySelectorAll<HTMLDetailsElement>('.changed-file')[index];
  if (!file) return;
  file.open = true;
  file.querySelector('summary')?.focus({ preventScroll: true });
  file.scrollIntoView();
}

function Choice<T extends string>(props: {
  label: string;
  names: Partial<Record<T, string>>;
  value: T;
  onChoose: (value: T) => void;
}): VNode {
  return (
    <div class="changes-choice" role="group" aria-label={props.label}>
      {(Object.keys(props.names) as T[]).map((value) => (
        <button type="button" aria-pressed={value === props.value} onClick={() => props.onChoose(value)}>
          {props.names[value]}
        </button>
      ))}
    </div>
  );
}
