import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { secureHeaders } from 'hono/secure-headers';
import type { Home } from '../client/home.ts';
import { Semaphore } from '../system/semaphore.ts';
import { createApi } from './api.ts';

const [NONE, SELF] = [["'none'"], ["'self'"]];

/** Serves the page on loopback until `signal` aborts. */
export async function startUi(
  home: Home,
  port: number,
  signal: AbortSignal,
): Promise<{ url: string; closed: Promise<void> }> {
  const token = randomBytes(24).toString('base64url');
  const landings = new Semaphore(() => 1);
  const app = new Hono();
  const server = createServer();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const hosts = ['127.0.0.1', 'localhost'].map((name) => `${name}:${(server.address() as AddressInfo).port}`);

  app.use(
    secureHeaders({
      strictTransportSecurity: false,
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: [...SELF, 'data:'],
        connectSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
      },
    }),
  );
  // Another site can make its own name resolve to loopback, or post here from its pages.
  app.use(async (context, next) => {
    const [host = '', origin] = [context.req.header('host'), context.req.header('origin')];
    if (!hosts.includes(host) || (origin !== undefined && origin !== `http://${host}`)) {
      return context.text('Forbidden', 403);
    }
    context.header('cache-control', 'no-store');
    return next();
  });
  app.use('/api/*', bearerAuth({ token }));
  app.route('/api', createApi(home, landings, signal));
  app.get('*', serveStatic({ root: join(import.meta.dirname, 'page') }));
  const listener = getRequestListener(app.fetch);
  server.on('request', (request, response) => void listener(request, response));

  const closed = once(signal, 'abort').then(async () => {
    server.close().closeAllConnections();
    // A landing's gates must have ended before this process does.
    await landings.take(new AbortController().signal, async () => {});
  });
  // After the #, the token never goes into a request line, a log or a referrer.
  return { url: `http://${hosts[0]}/#token=${token}`, closed };
}
