import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { Readable } from 'node:stream';

/**
 * A `fetch` for the SDK's POSTs that waits for as long as its signal allows. Node's own gives up after 300 seconds of
 * silence, and a model may think for longer.
 */
export async function fetchWithoutTimeout(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const request = new Request(url, init);
  const body = Buffer.from(await request.arrayBuffer());
  const outgoing = (request.url.startsWith('https:') ? https : http).request(request.url, {
    method: request.method,
    headers: Object.fromEntries(request.headers),
    signal: init.signal ?? undefined,
  });
  // Once the response has begun, an error reaches its reader through the body.
  outgoing.on('error', () => {}).end(body);
  const [incoming] = (await once(outgoing, 'response')) as [IncomingMessage];
  return new Response(Readable.toWeb(incoming) as ReadableStream, {
    status: incoming.statusCode,
    headers: Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]),
  });
}
