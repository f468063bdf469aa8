import { join } from 'node:path';
import { inConfig } from '../../sandbox/user-folders.ts';
import { harmlessLines, settingsFilesAt } from '../../sandbox/user-settings.ts';
import type { ToolEnvironment } from '../ecosystem.ts';

const FOR_CGO = /\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|def|m|s|a|o|so|dylib)$/i;

export const environment: ToolEnvironment = {
  harmless: /^(GO(ROOT|FLAGS|TOOLCHAIN|EXPERIMENT|PRIVATE|NOSUMDB)|CGO_\w+)$/,
  registries: /^go(proxy|noproxy|sumdb|insecure|auth)$/i,

  variables: ({ packages, builds, isOnline }) => ({
    GOPATH: join(packages, 'go'),
    GOCACHE: join(builds, 'go'),
    GOFLAGS: `${process.env.GOFLAGS ?? ''} -modcacherw -buildvcs=false`.trim(),
    ...(!isOnline && { GOPROXY: 'off' }),
  }),

  buildCache: {
    folder: 'go',
    // cgo's key has the files in the package's own folder, and none that those include or link from elsewhere.
    unseen: (paths) => paths.filter((path) => FOR_CGO.test(path)),
    // A test's key misses what its subprocesses read. This is what `go clean -testcache` writes, in nanoseconds.
    results: { path: 'testexpire.txt', text: () => `${Date.now() + 1}000000\n` },
  },

  settingsFiles: () => settingsFilesAt(harmlessLines, inConfig('go/env')),
};
