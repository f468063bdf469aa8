import type { Focus } from '../focus.ts';

/** Each package's tests are a program of their own, and no other package can import them. */
export const focus: Focus = { files: /_test\.go$/, isByFolder: true };
