import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Opened } from '../../../client/open.ts';
import type { Undone } from '../../../client/undo.ts';
import { call } from '../client.ts';
import { List } from '../parts.tsx';
import { Check, type DialogProps, FormDialog } from './form.tsx';

export function OpenDialog({ label, view: { row, seen }, onClose }: DialogProps): VNode {
  const send = async (): Promise<VNode> => {
    const { path, warnings } = await call<Opened>('open', { id: row.folder, seen });
    return (
      <>
        <p>The work is in this folder:</p>
        <pre>{path}</pre>
        <button type="button" onClick={() => void navigator.clipboard.writeText(path)}>
          Copy the path
        </button>
        <List title="Note" items={warnings} />
      </>
    );
  };
  return (
    <FormDialog title={`${label}: ${row.task_id}`} confirm="Check it out" onSend={send} onClose={onClose}>
      <p class="prose">
        This checks out <code>{row.branch}</code> in a folder of its own, installs its dependencies and shows you the
        path. Your own checkout stays as it is.
      </p>
    </FormDialog>
  );
}

/** Shows what an undo would restore, and then restores exactly that. */
export function UndoDialog({ label, view: { row, seen, outcome }, onClose }: DialogProps): VNode {
  const [{ kept, all }, choose] = useState({ kept: [] as string[], all: false });
  const [{ preview, problem }, setRead] = useState<{ preview?: Undone; problem?: string }>({});
  const order = { id: row.folder, seen, all, keep: kept.map((path) => `${row.repo}/${path}`) };
  useEffect(() => {
    let isCurrent = true;
    setRead({});
    call<Undone>('undo', order).then(
      (undone) => isCurrent && setRead({ preview: undone }),
      (error: Error) => isCurrent && setRead({ problem: error.message }),
    );
    return () => void (isCurrent = false);
  }, [kept, all]);
  const send = async (): Promise<VNode> => {
    const undone = await call<Undone>('undo', { ...order, files: preview?.files });
    return (
      <>
        <UndoneFiles heading="Restored" undone={undone} />
        <List title="The files that were replaced or removed are in" items={undone.backup ? [undone.backup] : []} />
        <List title="To take this back, run git apply -R on" items={undone.patch ? [undone.patch] : []} />
      </>
    );
  };
  return (
    <FormDialog
      title={`${label}: ${row.task_id}`}
      confirm="Restore the files"
      disabled={!preview?.files.length}
      problem={problem}
      onSend={send}
      onClose={onClose}
    >
      <p class="prose">
        This takes the task's edits out of <code>{row.repo}</code>. Your own edits stay.
      </p>
      <fieldset class="stacked">
        <legend>Files to keep as they are</legend>
        {outcome?.files_modified.map((path) => (
          <Check
            checked={kept.includes(path)}
            onChange={(isOn) => choose({ all, kept: isOn ? [...kept, path] : kept.filter((other) => other !== path) })}
          >
            Keep <code>{path}</code>
          </Check>
        ))}
      </fieldset>
      <Check checked={all} onChange={(isOn) => choose({ kept, all: isOn })}>
        Also restore the files that the executor never named
      </Check>
      {preview && <UndoneFiles heading="Will be restored" undone={preview} />}
    </FormDialog>
  );
}

function UndoneFiles({ heading, undone }: { heading: string; undone: Undone }): VNode {
  const { files, left, gone, moved, already_undone } = undone;
  return (
    <>
      {files.length === 0 && <p>{already_undone ? 'This task was already undone.' : 'There is nothing to undo.'}</p>}
      <List title={heading} items={files} />
      <List title="Left alone, since the executor never named them and the edits may be yours" items={left} />
      <List title="Gone, and not restored, since no snapshot holds ignored files" items={gone} />
      <List title="Left alone, since they were moved from an ignored path and may be your only copy" items={moved} />
    </>
  );
}
