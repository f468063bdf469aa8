import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI } from './scratch.mjs';

export const PASSWORD = 'fleet-p@ss/word';

async function untilSaid(child, words) {
  while (!child.output.includes(words)) {
    if (child.exitCode !== null) throw new Error(`It ended: ${JSON.stringify(await child.done)}`);
    await sleep(10);
  }
  return child;
}

/** A Valkey server on loopback, with a password, that keeps nothing when it stops. `tls` is a certificate and its key. */
export async function startRedis(scratch, { tls } = {}) {
  const probe = createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const listening = tls
    ? [
        '--port',
        0,
        '--tls-port',
        port,
        '--tls-cert-file',
        tls.cert,
        '--tls-key-file',
        tls.key,
        '--tls-auth-clients',
        'no',
      ]
    : ['--port', port];
  const argv = ['valkey-server', '--bind', '127.0.0.1', ...listening, '--save', '', '--requirepass', PASSWORD].map(
    String,
  );
  const start = () => untilSaid(scratch.spawn(argv), 'Ready to accept');
  let server = await start();
  return {
    port,
    url: `redis${tls ? 's' : ''}://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
    async restart() {
      await server.stop('SIGKILL');
      server = await start();
    },
  };
}

export function startWorker(scratch, url, args = [], env = {}) {
  return untilSaid(
    scratch.spawn([process.execPath, CLI, 'worker', '--fleet', ...args], { env: { INTRAY_FLEET: url, ...env } }),
    'Working for',
  );
}
