// A program of its own, which runs inside the sandbox: `host-filter HOST,HOST COMMAND…`.
// It refuses a request for any other host before Codex's proxy sees it. That proxy is what enforces the list.
import { spawn } from 'node:child_process';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { constants } from 'node:os';
import { type Duplex, pipeline } from 'node:stream';

const [list = '', program = '', ...args] = process.argv.slice(2);
const { hostname: host, port } = new URL(process.env.HTTP_PROXY ?? 'http://127.0.0.1:1');
const ignore = (): void => {};

const server = createServer(forward).on('connect', tunnel);
server.listen(0, '127.0.0.1', () => {
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const proxies = { http_proxy: url, https_proxy: url, no_proxy: 'localhost,127.0.0.1,::1' };
  const shouted = Object.entries(proxies).map(([name, value]) => [name.toUpperCase(), value]);
  const env = {
    ...process.env,
    ...proxies,
    ...Object.fromEntries(shouted),
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
  };
  // Ctrl-C in the model's terminal reaches the command too, which decides whether to end.
  process.on('SIGINT', ignore);
  spawn(program, args, { stdio: 'inherit', env })
    .on('error', () => process.exit(127))
    .on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
});

function forward(incoming: IncomingMessage, outgoing: ServerResponse): void {
  const { url: path = '', method, headers } = incoming;
  if (!isListed(path)) return void outgoing.writeHead(403).end(refusal(path));
  const onward = request({ host, port, path, method, headers }, (response) => {
    pipeline(response, outgoing.writeHead(response.statusCode ?? 502, response.rawHeaders), ignore);
  });
  pipeline(
    incoming,
    onward.on('error', () => outgoing.destroy()),
    ignore,
  );
}

function tunnel({ url = '' }: IncomingMessage, client: Duplex, head: Buffer): void {
  client.on('error', ignore);
  if (!isListed(`http://${url}`)) return void client.end(`HTTP/1.1 403 Forbidden\r\n\r\n${refusal(url)}`);
  const onward = connect(Number(port), host);
  onward.write(Buffer.concat([Buffer.from(`CONNECT ${url} HTTP/1.1\r\nHost: ${url}\r\n\r\n`), head]));
  pipeline(client, onward, client, ignore);
}

function isListed(url: string): boolean {
  const name = URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, '') : '';
  return list.split(',').some((item) => (item.startsWith('*') ? name.endsWith(item.slice(1)) : name === item));
}

function refusal(url: string): string {
  return `blocked-by-allowlist: ${url} is not among the task's hosts (${list})\n`;
}
