import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Acceptance } from '../../../client/submitting/submit.ts';
import { call, useLive } from '../client.ts';
import { KeyButton } from '../parts.tsx';
import { useDialog } from './dialog.tsx';
import { useDraft } from './drafts.ts';
import { Check, FormDialog, linesOf, showTask, TextField } from './form.tsx';
import { OptionFields, type OptionRows } from './options.tsx';

interface Draft {
  /** Sent with it, so that the server queues it once however often it arrives. */
  key: string;
  prompt: string;
  /** Until it is typed, the repository of the latest task. */
  repo?: string;
  criteria: string;
  gates: string;
  set: OptionRows;
  /** A reload loses the files, so the form asks for these again. */
  fileNames: string[];
}

const SWITCHES: [name: string, value: string, words: string][] = [
  ['sandbox', 'read-only', 'It is a question, so change no file'],
  ['require_approval', 'result', 'Ask me before it passes'],
];

export function NewTask(): VNode {
  const [subject, open, close] = useDialog<object>();
  const [files, setFiles] = useState<File[]>([]);
  return (
    <>
      <KeyButton shortcut="n" onClick={() => open({})}>
        New task
      </KeyButton>
      {subject && <NewTaskDialog key={subject} files={files} onFiles={setFiles} onClose={close} />}
    </>
  );
}

function NewTaskDialog({
  files,
  onFiles,
  onClose,
}: {
  files: File[];
  onFiles: (files: File[]) => void;
  onClose: () => void;
}): VNode {
  const { data: repos = [] } = useLive<string[]>('repos', { isLive: false });
  const empty = { key: crypto.randomUUID(), prompt: '', criteria: '', gates: '', set: [], fileNames: [] };
  const [draft, setDraft, clear] = useDraft<Draft>('new task', empty);
  const repo = draft.repo ?? repos[0] ?? '';
  const change = (fields: Partial<Draft>): void => setDraft({ ...draft, repo: repo || undefined, ...fields });
  const lost = draft.fileNames.filter((name) => !files.some((file) => file.name === name));
  const keepFiles = (kept: File[], missing: string[]): void => {
    onFiles(kept);
    change({ fileNames: [...new Set([...kept.map(({ name }) => name), ...missing])] });
  };
  const attach = (added: FileList | null | undefined): void => {
    if (added?.length) keepFiles([...files, ...added], lost);
  };
  const send = async (): Promise<void> => {
    if (lost.length > 0) throw new Error(`Attach ${lost.join(', ')} again, or remove it from the list.`);
    const set = [
      ...linesOf(draft.criteria).map((text) => ['acceptance_criteria', text]),
      ...linesOf(draft.gates).map((command) => ['gates', command]),
      ...draft.set,
    ];
    const uploads = await Promise.all(
      files.map(async (file) => ({ name: file.name, base64: (await file.bytes()).toBase64() })),
    );
    const task = { draft: draft.key, prompt: draft.prompt, repo, set, files: uploads };
    const { folder } = await call<Acceptance>('add', task);
    clear();
    onFiles([]);
    showTask(folder);
  };
  return (
    <FormDialog title="New task" confirm="Queue the task" onSend={send} onClose={onClose}>
      <TextField
        label="What to do"
        rows={5}
        required
        autofocus
        value={draft.prompt}
        onText={(prompt) => change({ prompt })}
        onPaste={(event) => attach(event.clipboardData?.files)}
      />
      <label>
        Repository
        <input
          required
          list="known-repos"
          placeholder="~/code/project"
          value={repo}
          onInput={(event) => change({ repo: event.currentTarget.value })}
        />
      </label>
      <datalist id="known-repos">
        {repos.map((path) => (
          <option value={path} />
        ))}
      </datalist>
      <TextField
        label="What must be true afterwards, one on each line (optional)"
        value={draft.criteria}
        onText={(criteria) => change({ criteria })}
      />
      <TextField
        label="Commands that must pass, one on each line (default: detected)"
        rows={1}
        value={draft.gates}
        onText={(gates) => change({ gates })}
      />
      <label>
        Attachments
        <input
          type="file"
          multiple
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            currentTarget.value = '';
          }}
        />
      </label>
      {files.map((file) => (
        <Attached
          name={file.name}
          onRemove={() =>
            keepFiles(
              files.filter((other) => other !== file),
              lost,
            )
          }
        />
      ))}
      {lost.map((name) => (
        <Attached
          name={name}
          isLost
          onRemove={() =>
            keepFiles(
              files,
              lost.filter((other) => other !== name),
            )
          }
        />
      ))}
      {SWITCHES.map(([name, value, words]) => {
        const others = draft.set.filter((row) => row[0] !== name || row[1] !== value);
        return (
          <Check
            checked={others.length < draft.set.length}
            onChange={(isOn) => change({ set: isOn ? [...others, [name, value]] : others })}
          >
            {words}
          </Check>
        );
      })}
      <OptionFields isNewTask rows={draft.set} onChange={(set) => change({ set })} />
    </FormDialog>
  );
}

function Attached({ name, isLost, onRemove }: { name: string; isLost?: boolean; onRemove: () => void }): VNode {
  return (
    <div class="option-row">
      <p class="prose">
        {name} {isLost && <span class="faint">must be attached again, since the page was reloaded</span>}
      </p>
      <button type="button" aria-label={`Remove ${name}`} onClick={onRemove}>
        Remove
      </button>
    </div>
  );
}
