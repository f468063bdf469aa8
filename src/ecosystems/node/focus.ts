import { posix } from 'node:path';
import type { Focus } from '../focus.ts';
import { ancestors, nearest, type Sources } from '../sources.ts';
import { withoutLinters } from './linters.ts';
import { scriptsAt } from './manifest.ts';
import { onlyChecksTypes } from './type-checks.ts';

const EXTENSION = /\.[cm]?[jt]sx?$/;
const EXPORTS = /^(export (?!\{\})|declare (global|module)\b|(module\.)?exports\b)/m;
/** A hook, a call or an assignment outside any suite, which lasts for as long as the process. */
const TOP_LEVEL_EFFECT =
  /^(?!(describe|context|suite|it|test)\b)[\w$.]+(\(|(\.[\w$]+|\[.*\]) *=)|^import ['"]|\bglobal(This)?\.\w+ *=[^=]/m;

export const focus: Focus = {
  files: EXTENSION,
  affectsOthers: (path, text, sources) =>
    EXPORTS.test(text) || (TOP_LEVEL_EFFECT.test(text) && !runsInIsolation(path, text, sources)),
  sharesProcess: (path, text, sources) => !runsInIsolation(path, text, sources),
  imports: {
    namesOf: (path) => {
      const bare = path.replace(EXTENSION, '');
      return [`/${bare}`, `/${bare.replace(/\/index$/, '')}`, posix.basename(bare)];
    },
    // An alias cannot be resolved here, so any path that is not relative stands for every file of its name.
    namesIn: (path, text) =>
      (text.match(/[\w@./-]+/g) ?? [])
        .filter((word) => word.includes('/') || EXTENSION.test(word))
        .map((word) => word.replace(EXTENSION, ''))
        .map((word) => (/^\.\.?\//.test(word) ? posix.resolve('/', path, '..', word) : posix.basename(word))),
  },
  packageOf(path, sources) {
    const folder = nearest(sources, ['package.json'], path) ?? '';
    return Object.keys(scriptsAt(sources, folder)).some((name) => name.startsWith('test')) ? folder : undefined;
  },
  onlyChecksTypes,
  withoutLinters,
};

/** Vitest, Jest and `node --test` give each file globals of its own. Mocha and unknown runners may not. */
function runsInIsolation(path: string, text: string, sources: Sources): boolean {
  const manifests = ancestors(path)
    .map((folder) => sources.text(posix.join(folder, 'package.json')))
    .join('');
  if (/\b(mocha|bun test)\b|no-isolate|isolation[= ]none/.test(manifests)) return false;
  return /['"]node:test['"]/.test(text) || /"(jest|vitest)"/.test(manifests);
}
