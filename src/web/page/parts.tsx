import type { ComponentChildren, VNode } from 'preact';
import { type Group, groupOf } from '../../client/status/groups.ts';
import type { Row } from '../../client/status/overview.ts';
import type { Diffstat } from '../../protocol/evidence.ts';

export type Tone = 'good' | 'bad' | 'ask' | 'busy' | 'quiet';

export function toneOf(row: Row): Tone {
  const tones: Record<Group, Tone> = {
    answer: 'ask',
    land: row.stack?.state === 'clash' ? 'bad' : misfitOf(row) ? 'ask' : 'good',
    pull_request: row.pull_request?.problem ? 'ask' : 'good',
    failed: 'bad',
    running: row.interrupted ? 'ask' : 'busy',
    queued: 'quiet',
    closed: 'quiet',
  };
  return tones[groupOf(row)];
}

/** Where a task stands, in a word or two. A closed task says how it was closed, whatever its verdict was. */
export function StateBadge({ row }: { row: Row }): VNode {
  return <Badge tone={toneOf(row)}>{stateOf(row)}</Badge>;
}

function stateOf(row: Row): string {
  const group = groupOf(row);
  if (group === 'queued' || group === 'running') return row.interrupted ? 'interrupted' : group;
  if (row.repo === null) return 'unreadable';
  if (group !== 'closed') return misfitOf(row) ?? row.verdict?.replace('_', ' ') ?? 'Your turn';
  if (row.state === 'done') return row.settled ?? row.pull_request?.state ?? 'done';
  return row.state === 'canceled' ? 'canceled' : 'rejected';
}

/** A passed task's place, if that is not in the stack. */
function misfitOf({ stack }: Row): string | undefined {
  return stack?.state === 'stacked' ? undefined : stack?.state;
}

/** A command for a terminal. One click selects all of it. */
export function Command({ children }: { children: string }): VNode {
  return <code class="shell-command">{children}</code>;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Size({ diffstat }: { diffstat: Diffstat | null }): VNode | null {
  if (!diffstat?.files) return null;
  return (
    <span class="size">
      <ins>+{diffstat.insertions}</ins> <del>−{diffstat.deletions}</del>
    </span>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function List({ title, items }: { title: string; items: readonly string[] | undefined }): VNode | null {
  if (!items?.length) return null;
  return (
    <Section title={title}>
      <ul>
        {items.map((item) => (
          <li class="prose">{item}</li>
        ))}
      </ul>
    </Section>
  );
}

export function KeyButton({
  shortcut,
  primary,
  onClick,
  children,
}: {
  shortcut: string;
  primary?: boolean;
  onClick: () => void;
  children: ComponentChildren;
}): VNode {
  return (
    <button type="button" class={primary ? 'primary' : ''} aria-keyshortcuts={shortcut} onClick={onClick}>
      {children} <kbd aria-hidden="true">{shortcut}</kbd>
    </button>
  );
}
