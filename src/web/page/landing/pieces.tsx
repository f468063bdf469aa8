import type { ComponentChildren, VNode } from 'preact';
import type { StackPlace } from '../../../protocol/landing.ts';
import { grouped } from '../../../system/figures.ts';
import type { Tone } from '../parts.tsx';

export const PLACE_TONES: Record<StackPlace['state'], Tone> = {
  stacked: 'good',
  resolving: 'ask',
  clash: 'bad',
  needs: 'ask',
  held: 'ask',
};

export function countTasks(count: number): string {
  return `${grouped(count)} ${count === 1 ? 'task' : 'tasks'}`;
}

/** A link to a task. It closes the dialog that it is in, which would hide the task. */
export function TaskLink({ id, children }: { id: string; children?: ComponentChildren }): VNode {
  return (
    <a
      class="task-link"
      href={`#${new URLSearchParams({ task: id }).toString()}`}
      onClick={(event) => event.ctrlKey || event.metaKey || event.currentTarget.closest('dialog')?.close()}
    >
      {children ?? id}
    </a>
  );
}

/** The tasks of one branch, under its name and its repository's. */
export function Branch({
  repo,
  branch,
  children,
}: {
  repo: string | null;
  branch: string | null;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="land-branch">
      <h3>
        {repo ? `${repo.split('/').at(-1)} · ${branch ?? 'no branch yet'}` : 'Other tasks'} <span>{repo}</span>
      </h3>
      <ol>{children}</ol>
    </section>
  );
}

/** What shows a clash: the files that conflict, or the end of what the gate printed. */
export function ClashEvidence({ files, log, output }: { files?: string[]; log?: string; output?: string }): VNode {
  return (
    <>
      {files && (
        <ul class="land-files" aria-label="Files that conflict">
          {files.map((file) => (
            <li>
              <code>{file}</code>
            </li>
          ))}
        </ul>
      )}
      {output && (
        <pre tabIndex={0} role="region" aria-label="The gate's output">
          {output}
        </pre>
      )}
      {log && output === '' && <p class="faint">The gate printed nothing, or its log has expired.</p>}
    </>
  );
}

export function Problem({ message }: { message: string | undefined }): VNode | null {
  if (!message) return null;
  return (
    <p class="callout bad prose land-note" role="alert">
      {message}
    </p>
  );
}
