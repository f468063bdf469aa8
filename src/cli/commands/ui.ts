import { findHome } from '../../client/home.ts';
import { startUi } from '../../web/server.ts';
import { type Common, present } from '../output.ts';
import { exitSoon, stopSignal } from '../signals.ts';

export async function ui(options: Common & { port?: number }): Promise<void> {
  const { url, closed } = await startUi(findHome(options.home), options.port ?? 0, stopSignal());
  present(options, { url }, () => `Open ${url}\nThe address holds a key that lasts until you stop this with Ctrl-C.`);
  await closed;
  exitSoon();
}
