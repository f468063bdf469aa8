import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';

export const detection: Detection = {
  reads: /^(GNUm|M|m)akefile$/,
  isFallback: true,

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
      gates: { typecheck: gate('typecheck'), build: gate('build'), test: gate('test', 'check'), lint: gate('lint') },
      runtime: [],
    };
  },
};
