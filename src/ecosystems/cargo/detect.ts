import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';
import { readToml } from '../settings-files.ts';
import { nearest } from '../sources.ts';

export const detection: Detection = {
  reads: /^Cargo\.toml$/,

  detect(sources) {
    const own = nearest(sources, ['Cargo.toml']);
    if (own === undefined) return undefined;
    const manifest = readToml(sources.text(posix.join(own, 'Cargo.toml')));
    const everything = manifest('workspace') ? ' --workspace' : '';
    const hasClippy =
      nearest(sources, ['clippy.toml', '.clippy.toml']) !== undefined ||
      ['lints.clippy', 'workspace.lints.clippy'].some(manifest);
    return {
      root: nearest(sources, ['Cargo.lock'], own) ?? own,
      install: 'cargo fetch',
      fetch: 'cargo fetch',
      gates: {
        build: `cargo build${everything}`,
        test: `cargo test${everything} --no-fail-fast`,
        lint: hasClippy ? `cargo clippy${everything}` : undefined,
      },
      runtime: ['cargo'],
    };
  },
};
