import { posix } from 'node:path';
import type { Monorepos } from '../monorepo.ts';
import { nearest } from '../sources.ts';

export const monorepos: Monorepos = {
  reads: /^go\.(mod|work)$/,

  find(sources) {
    const root = nearest(sources, ['go.work']);
    if (root === undefined) return undefined;
    const wordsOf = (text: string): string[] => text.replaceAll(/\/\/.*/g, '').match(/[^\s"()]+/g) ?? [];
    const modules = wordsOf(sources.text(posix.join(root, 'go.work')).replaceAll(/=>.*/g, ''))
      .map((word) => posix.join(root, word, '.').replace(/^\.$/, ''))
      .filter((folder) => sources.has(posix.join(folder, 'go.mod')))
      .map((folder) => {
        const words = wordsOf(sources.text(posix.join(folder, 'go.mod')));
        return { folder, words, name: words[words.indexOf('module') + 1] ?? folder };
      });
    const members = modules.map(({ name, folder, words }) => ({
      name,
      folder,
      needs: modules.filter((other) => words.includes(other.name)).map((other) => other.folder),
      importedAs: [name],
    }));
    return { root, members };
  },
};
