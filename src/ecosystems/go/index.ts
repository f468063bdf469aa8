import { join, posix } from 'node:path';
import { type Ecosystem, nearest, pathsIn } from '../ecosystem.ts';

export const go: Ecosystem = {
  name: 'go',
  reads: /^go\.mod$/,
  manifests: /(^|\/)go\.(mod|work)$/,
  lockfiles: /(^|\/)go\.(work\.)?sum$/,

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

  environment: ({ packages, builds, isOnline }) => ({
    GOPATH: join(packages, 'go'),
    GOCACHE: join(builds, 'go'),
    GOFLAGS: `${process.env.GOFLAGS ?? ''} -modcacherw -buildvcs=false`.trim(),
    ...(!isOnline && { GOPROXY: 'off' }),
  }),
};
