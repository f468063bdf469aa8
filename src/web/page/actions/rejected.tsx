import type { VNode } from 'preact';
import type { TaskDetails } from '../../../client/details.ts';
import { call, query, useLive } from '../client.ts';
import { useDialog } from './dialog.tsx';
import { useDraft } from './drafts.ts';
import { FormDialog, showTask, TextField } from './form.tsx';

/** A rejected file's text, with buttons to mend or clear it. For an ordinary task it renders nothing. */
export function RejectedFile({ view }: { view: TaskDetails }): VNode | null {
  const { drop, summary = '' } = view.outcome ?? {};
  return drop ? <Rejection key={drop} id={view.row.folder} seen={view.seen} summary={summary} /> : null;
}

interface Rejected {
  id: string;
  seen: string;
  summary: string;
}

function Rejection({ id, seen, summary }: Rejected): VNode {
  const { data } = useLive<{ text: string | null }>(query('rejected', { id, seen }), { isLive: false });
  const [subject, open, close] = useDialog<{ text?: string }>();
  const text = data?.text ?? undefined;
  const clear = async (): Promise<void> => {
    await call('clear', { id, seen });
    location.hash = '';
  };
  return (
    <section class="rejected-file">
      <h3>The file</h3>
      {text !== undefined && <pre tabIndex={0}>{text}</pre>}
      {data?.text === null && <p class="faint">It has no text that can be edited here.</p>}
      <p>
        {text !== undefined && (
          <button type="button" class="primary" onClick={() => open({ text })}>
            Mend
          </button>
        )}
        <button type="button" onClick={() => open({})}>
          Clear
        </button>
      </p>
      {subject?.text !== undefined && (
        <MendDialog key={subject} id={id} seen={seen} summary={summary} original={subject.text} onClose={close} />
      )}
      {subject && subject.text === undefined && (
        <FormDialog key={subject} title={`Clear: ${id}`} confirm="Clear" onSend={clear} onClose={close}>
          <p>
            This takes the file off the list. Nothing is deleted: it moves to <code>state/_agent/cleared/</code>.
          </p>
        </FormDialog>
      )}
    </section>
  );
}

function MendDialog({
  id,
  seen,
  summary,
  original,
  onClose,
}: Rejected & { original: string; onClose: () => void }): VNode {
  const [text, setText, clear] = useDraft(`mend ${id} ${seen}`, original);
  const send = async (): Promise<void> => {
    const task = await call<{ id: string }>('mend', { id, seen, text });
    clear();
    showTask(task.id);
  };
  return (
    <FormDialog title={`Mend: ${id}`} confirm="Send it again" onSend={send} onClose={onClose}>
      <p class="prose">{summary}</p>
      <TextField label="The file's text" class="source" rows={12} required autofocus value={text} onText={setText} />
    </FormDialog>
  );
}
