import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RetryAdvice } from '../../../client/retry.ts';
import { call, query, useLive, useOnce } from '../client.ts';
import { List } from '../parts.tsx';
import { useDialog } from './dialog.tsx';
import { useDraft } from './drafts.ts';
import { Check, type DialogProps, FormDialog, TextField } from './form.tsx';
import { OptionFields, type OptionRows } from './options.tsx';
import { addressOf, draftKey } from './reply.tsx';

const REPEATS: Record<NonNullable<RetryAdvice['repeats']>, string> = {
  work: 'The executor goes on from the kept work, with a fresh set of repairs.',
  gates: 'The gates run again on the kept work.',
  review: 'The reviewer is asked again.',
  step: 'The step that stopped is repeated, and the work so far is kept.',
};

export function RetryDialog({ label, view, onClose }: DialogProps): VNode {
  const { data: advice, error } = useLive<RetryAdvice>(query('retry', { id: view.row.folder }), { isLive: false });
  const [draft, setDraft, clear] = useDraft<{ text: string; set?: OptionRows }>(draftKey('retry', view), { text: '' });
  const cure = advice?.cure;
  const rows = draft.set ?? neededOptions(advice);
  const hasPassed = view.row.state === 'done';
  const send = async (): Promise<void> => {
    await call('reply', { ...addressOf(view), action: 'retry', text: draft.text.trim() || undefined, set: rows });
    clear();
  };
  return (
    <FormDialog
      title={`${label}: ${view.row.task_id}`}
      confirm={label}
      disabled={!advice}
      problem={error}
      onSend={send}
      onClose={onClose}
    >
      {view.row.reason && <p class="prose">{view.row.reason.message}</p>}
      {advice?.repeats && <p class="faint">{REPEATS[advice.repeats]}</p>}
      <TextField
        label={hasPassed ? 'What more to do' : 'What to do differently'}
        rows={4}
        required={hasPassed && rows.length === 0}
        autofocus
        value={draft.text}
        onText={(text) => setDraft({ ...draft, text })}
      />
      {cure && (
        <Check
          checked={rows.some(([name]) => name === cure.name)}
          onChange={(isOn) => {
            const others = rows.filter(([name]) => name !== cure.name);
            setDraft({ ...draft, set: isOn ? [[cure.name, cure.value], ...others] : others });
          }}
        >
          Set <code>{cure.name}</code> to {cure.hint ?? <code>{cure.value}</code>}.{' '}
          {cure.isNeeded ? 'Without this, it stops again.' : 'This lifts what stopped it.'}
        </Check>
      )}
      <OptionFields rows={rows} onChange={(set) => setDraft({ ...draft, set })} />
    </FormDialog>
  );
}

export function RetryAll(): VNode {
  const [subject, open, close] = useDialog<object>();
  return (
    <>
      <button type="button" onClick={() => open({})}>
        Retry all
      </button>
      {subject && <RetryAllDialog key={subject} onClose={close} />}
    </>
  );
}

function RetryAllDialog({ onClose }: { onClose: () => void }): VNode {
  // Read once, so that the retry covers the tasks that were listed, each as it was then.
  const { data: failed, error: problem } = useOnce<RetryAdvice[]>('failed');
  const [spared, setSpared] = useState<string[]>([]);
  const [text, setText, clear] = useDraft('retry all', '');
  const chosen = failed?.filter(({ task_id }) => !spared.includes(task_id)) ?? [];
  const send = async (): Promise<VNode | void> => {
    const [retried, refusals]: [string[], string[]] = [[], []];
    for (const advice of chosen) {
      const { task_id, seen } = advice;
      const reply = { reply_to: task_id, seen, action: 'retry', text: text.trim() || undefined };
      await call('reply', { ...reply, set: neededOptions(advice) }).then(
        () => retried.push(task_id),
        (error: Error) => refusals.push(`${task_id}: ${error.message}`),
      );
    }
    if (refusals.length === 0) return clear();
    return (
      <>
        <List title="Not retried" items={refusals} />
        <List title="Retried" items={retried} />
      </>
    );
  };
  return (
    <FormDialog
      title="Retry the failed tasks"
      confirm={`Retry ${chosen.length}`}
      disabled={chosen.length === 0}
      problem={problem}
      onSend={send}
      onClose={onClose}
    >
      {failed?.length === 0 && <p>No failed task can be retried. A rejected file is mended on its own page.</p>}
      {failed?.map(({ task_id, reason, cure }) => (
        <Check
          checked={!spared.includes(task_id)}
          onChange={(isOn) => setSpared(isOn ? spared.filter((id) => id !== task_id) : [...spared, task_id])}
        >
          <b>{task_id}</b>{' '}
          <span class="faint">
            {reason?.code}
            {cure?.isNeeded && `, with ${cure.name}=${cure.value}`}
          </span>
        </Check>
      ))}
      <TextField label="A note for each executor (optional)" value={text} onText={setText} />
    </FormDialog>
  );
}

function neededOptions(advice: RetryAdvice | undefined): OptionRows {
  return advice?.cure?.isNeeded ? [[advice.cure.name, advice.cure.value]] : [];
}
