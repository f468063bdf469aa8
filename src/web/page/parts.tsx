import type { ComponentChildren, VNode } from 'preact';
import type { Row } from '../../client/status/overview.ts';
import type { Diffstat } from '../../protocol/evidence.ts';

export type Tone = 'good' | 'bad' | 'ask' | 'busy' | 'quiet';

export function toneOf({ state, verdict, settled, stack }: Row): Tone {
  if (state === 'running') return 'busy';
  if (state === 'pending' || state === 'canceled' || settled) return 'quiet';
  if (stack && stack.state !== 'stacked') return stack.state === 'clash' ? 'bad' : 'ask';
  return verdict === 'PASS' ? 'good' : state === 'waiting' ? 'ask' : 'bad';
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
