import { posix } from 'node:path';
import type { Focus } from '../focus.ts';

/** Each file directly in a crate's `tests/` is a program of its own. Unit tests and doctests always run. */
export const focus: Focus = {
  files: /(^|\/)tests\/[^/]+\.rs$/,
  affectsOthers(path, _text, sources) {
    const manifest = posix.join(path, '../../Cargo.toml');
    // Cargo refuses a manifest that names a missing test.
    return !sources.has(manifest) || /\[\[test\]\]|\bautotests\b/.test(sources.text(manifest));
  },
  imports: {
    namesOf: (path) => [posix.basename(path, '.rs')],
    namesIn: (_path, text) =>
      [...text.matchAll(/\bmod (\w+);|\b([\w-]{1,200})\.rs"/g)].map(([, module, file]) => module ?? file ?? ''),
  },
};
