import { watch } from 'chokidar';
import type { Logger } from 'pino';
import type { Home } from '../store/home.ts';

/**
 * Calls `wake` when something happens in the inbox. Events get lost under load, so they are only a wake-up for a
 * listing that is also made every second. The home is watched, not the inbox, which may be deleted and made again.
 */
export function watchInbox(home: Home, log: Logger, wake: () => void): () => Promise<void> {
  const watcher = watch(home.root, {
    depth: 1,
    ignoreInitial: true,
    ignored: (path) => path !== home.root && path !== home.inbox,
  });
  watcher.on('raw', wake).on('ready', wake);
  watcher.on('error', (error) => log.warn({ err: error }, 'Cannot watch the inbox, so it is only polled'));
  return () => watcher.close();
}
