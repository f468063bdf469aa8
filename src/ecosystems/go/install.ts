import type { Install } from '../ecosystem.ts';

export const install: Install = {
  manifests: /(^|\/)go\.(mod|work)$/,
  lockfiles: /(^|\/)go\.(work\.)?sum$/,
  unreachable: /dial tcp/i,

  dependencies(_path, text) {
    const lines = [...text.matchAll(/^require\s*(?:\(([^)]*)\)|(.*))/gm)].flatMap(([, block, line]) =>
      (block ?? line ?? '').split('\n'),
    );
    // A new major version has a new path, and is still the same module.
    return lines
      .filter((line) => !line.includes('// indirect'))
      .flatMap((line) => /^\s*(\w\S*) v\d/.exec(line)?.[1]?.replace(/[/.]v\d+$/, '') ?? []);
  },
};
