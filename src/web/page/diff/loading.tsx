import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FileList } from '../../../client/diff-files.ts';

/** The height of a line in `diff.css`. */
const LINE_PIXELS = 20;
const NEAR = { rootMargin: '600px', scrollMargin: '600px' };

/** One observer serves every place, since a diff may have thousands. */
const drawers = new WeakMap<Element, () => void>();
const observer = new IntersectionObserver((entries) => {
  for (const { isIntersecting, target } of entries) if (isIntersecting) drawers.get(target)?.();
}, NEAR);

/** Holds the place of some lines, and draws them once they come near the screen. */
export function WhenNear({ lines, children }: { lines: number; children?: ComponentChildren }): VNode {
  const place = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  useLayoutEffect(() => {
    const element = place.current;
    if (isNear || !element) return undefined;
    drawers.set(element, () => setNear(true));
    observer.observe(element);
    return () => observer.unobserve(element);
  }, [isNear]);
  const isDrawn = isNear && children !== undefined;
  return (
    <div ref={place} style={{ height: isDrawn ? 'auto' : `${lines * LINE_PIXELS}px` }}>
      {isDrawn && children}
    </div>
  );
}

export function addressOf(id: string, { from, to }: FileList, index: number): Record<string, string> {
  return { id, from, to, index: String(index) };
}
