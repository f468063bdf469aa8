import { join } from 'node:path';
import { inConfig } from '../../sandbox/user-folders.ts';
import { harmlessLines, settingsFilesAt } from '../../sandbox/user-settings.ts';
import type { ToolEnvironment } from '../ecosystem.ts';

export const environment: ToolEnvironment = {
  harmless: /^(GO(ROOT|FLAGS|TOOLCHAIN|EXPERIMENT|PRIVATE|NOSUMDB)|CGO_\w+)$/,
  registries: /^go(proxy|noproxy|sumdb|insecure|auth)$/i,

  variables: ({ packages, builds, isOnline }) => ({
    GOPATH: join(packages, 'go'),
    GOCACHE: join(builds, 'go'),
    GOFLAGS: `${process.env.GOFLAGS ?? ''} -modcacherw -buildvcs=false`.trim(),
    ...(!isOnline && { GOPROXY: 'off' }),
  }),

  settingsFiles: () => settingsFilesAt(harmlessLines, inConfig('go/env')),
};
