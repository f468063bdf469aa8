import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../../../sandbox/environment.ts';
import { inHome } from '../../../sandbox/user-folders.ts';
import { readText } from '../../../system/files.ts';
import type { Caches } from '../../ecosystem.ts';
import { keepLink, keepText } from '../files.ts';
import { usersOptions } from '../options.ts';
import { childrenAt, type Element, everywhere, keepOnly, put, readXml, writeXml, childrenOf } from './xml.ts';

/** The repository's metadata is filed under the ids of mirrors and repositories, so those must stay. */
const NAMES_ONLY =
  /^(mirrors?|mirrorOf|id|profiles?|activation|activeByDefault|activeProfiles?|pluginGroups?|(pluginR|r)epositor(y|ies)|releases|snapshots|enabled)$/;

/** Points Maven at intray's own repository. Only setup reads the user's settings; other commands are offline. */
export function mavenVariables({ packages, builds, isOnline }: Caches): Environment {
  const shared = join(packages, 'java');
  if (!isOnline) {
    keepText(join(shared, 'offline', 'm2', 'settings.xml'), offlineSettings());
    keepLink(join(shared, 'offline', 'm2', 'toolchains.xml'), inHome('.m2/toolchains.xml'));
    keepLink(join(builds, '.m2'), join(shared, 'offline', 'm2'));
  }
  const options = [
    ...usersOptions('MAVEN_OPTS', isOnline),
    `-Duser.home=${isOnline ? homedir() : builds}`,
    `-Dmaven.repo.local=${join(shared, 'repository')}`,
    // From Maven 3.9 on, what the user installed by hand is found too.
    `-Dmaven.repo.local.tail=${inHome('.m2/repository')}`,
    // Tasks fetch side by side. Other commands cannot write the repository, not even a lock.
    ...(isOnline
      ? ['-Daether.syncContext.named.factory=file-lock', '-Daether.syncContext.named.nameMapper=file-gav']
      : [
          '-Daether.syncContext.named.factory=noop',
          '-Daether.enhancedLocalRepository.trackingFilename=_untracked',
          '-Dmaven.install.skip=true',
        ]),
  ];
  // A .mavenrc could replace these options, so its own are taken over instead.
  return { MAVEN_OPTS: options.join(' '), MAVEN_SKIP_RC: 'true', MAVEN_USER_HOME: join(shared, 'mvnw') };
}

function offlineSettings(): string {
  const text = (value: string): Element[] => [{ '#text': value }];
  const settings = keepOnly(childrenAt(readXml(readText(inHome('.m2/settings.xml')) ?? ''), 'settings'), NAMES_ONLY);
  for (const source of ['mirror', 'repository', 'pluginRepository'].flatMap((name) => everywhere(settings, name))) {
    put(childrenOf(source), { url: text('https://offline.invalid/') });
  }
  return writeXml([{ settings: [{ offline: text('true') }, ...settings] }]);
}
