import { posix } from 'node:path';
import type { Ecosystem } from '../ecosystem.ts';

const NOTHING = /(?!)/;

export const make: Ecosystem = {
  name: 'make',
  reads: /^(GNUm|M|m)akefile$/,
  manifests: NOTHING,
  lockfiles: NOTHING,

  detect({ folder, ...sources }) {
    const makefile = ['GNUmakefile', 'makefile', 'Makefile']
      .map((name) => sources.text(posix.join(folder, name)))
      .find(Boolean);
    if (!makefile) return undefined;
    const targets = [...makefile.matchAll(/^([\w -]+)::?(?!=)/gm)].flatMap(([, names = '']) => names.split(' '));
    const gate = (...names: string[]): string | undefined =>
      names.filter((name) => targets.includes(name)).map((name) => `make ${name}`)[0];
    return {
      root: folder,
      gates: { tsc: gate('typecheck'), build: gate('build'), test: gate('test', 'check'), lint: gate('lint') },
      runtime: [],
    };
  },
};
