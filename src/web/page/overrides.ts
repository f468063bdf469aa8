import { type ComponentChildren, options } from 'preact';

const OVERRIDE = /[\u202d\u202e]/g;

/** A direction override makes "gnp.exe" read as "exe.png". This shows its code instead, in any text on the page. */
export function nameOverrides(): void {
  const next = options.vnode?.bind(options);
  options.vnode = (vnode) => {
    if (vnode.props.children) vnode.props.children = named(vnode.props.children);
    next?.(vnode);
  };
}

function named(children: ComponentChildren): ComponentChildren {
  if (Array.isArray(children)) return children.map(named);
  if (typeof children !== 'string') return children;
  return children.replaceAll(OVERRIDE, (mark) => `[U+${mark.charCodeAt(0).toString(16).toUpperCase()}]`);
}
