import { posix } from 'node:path';
import type { Detection } from '../ecosystem.ts';
import { nearest, pathsIn } from '../sources.ts';

export const detection: Detection = {
  reads: /^go\.mod$/,

  detect(sources) {
    const root = nearest(sources, ['go.mod']);
    if (root === undefined) return undefined;
    const has = (name: string): boolean => sources.has(posix.join(root, name));
    const needsDownload = /^require\b/m.test(sources.text(posix.join(root, 'go.mod'))) && !has('vendor/modules.txt');
    return {
      root,
      ...(needsDownload && { install: 'go mod download', fetch: 'go mod tidy' }),
      gates: {
        build: 'go build ./...',
        // -count=1 keeps a cached result from standing in for a run, and -v names each test.
        test: pathsIn(sources, sources.folder).some((path) => path.endsWith('_test.go'))
          ? 'go test -count=1 -v ./...'
          : undefined,
        lint: ['yml', 'yaml', 'toml', 'json'].some((type) => has(`.golangci.${type}`))
          ? 'golangci-lint run'
          : undefined,
      },
      runtime: ['go'],
    };
  },
};
