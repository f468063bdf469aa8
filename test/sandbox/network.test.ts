import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { attempt, forAll, USERS } from '../support/tries.ts';
import { simple, test } from '../support/world.ts';

const onLinux = test.runIf(process.platform === 'linux');

async function listen(...address) {
  const server = createServer((_, response) => response.end('reached'));
  await once(server.listen(...address), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as any).port;
}

const connect = (...address) => `require("net").connect(${address.join()}, () => process.exit(0))`;

/** Asks through the proxy that the environment names, as curl and npm do, and succeeds if the server's answer comes. */
const ASK = `const [method, url, socket] = process.argv.slice(2);
const { hostname, port } = new URL(process.env.HTTP_PROXY ?? url);
const { host } = new URL(url);
const judge = (stream) => stream.on('data', (data) => data.includes('reached') && process.exit(0));
process.exitCode = 1;
require('http')
  .request({ hostname, port, method, path: method === 'GET' ? url : host, headers: { host, ...(socket && { 'x-unix-socket': socket }) } }, judge)
  .on('connect', (_, tunnel) => judge(tunnel).write('GET / HTTP/1.0\\r\\n\\r\\n'))
  .end();
`;

onLinux.for([false, true])(
  'with network %s, only a private loopback is open unless it is asked for',
  async (network, { world }) => {
    const tries = {
      host: `node -e '${connect(await listen(0, '127.0.0.1'), '"127.0.0.1"')}'`,
      own: `node -e 'const s = require("net").createServer().listen(0, "127.0.0.1", () => ${connect('s.address().port', '"127.0.0.1"')})'`,
    };
    const open = network ? ['host', 'own'] : ['own'];
    const worked = await attempt(world, world.repo(), tries, { task: { network } });
    expect(worked).toEqual({ setup: ['host', 'own'], model: open, gate: open, reviewer: ['own'] });
  },
);

onLinux.for(USERS)(
  'as %s, a unix socket works inside, and none outside answers, even in a folder that can be read',
  async (user, { world }) => {
    const [hidden, beside] = [
      world.path('hidden.sock'),
      world.write('user/tools/tool', '').replace(/tool$/, 'agent.sock'),
    ];
    for (const path of [hidden, beside]) await listen(path).then(() => fs.chmodSync(path, 0o777));
    world.configure({ allow_read: '~/tools' });
    const tries = {
      own: `s=/tmp/$$-$(date +%N).sock node -e 'require("net").createServer().listen(process.env.s, () => ${connect('process.env.s')})'`,
      hidden: `node -e '${connect(`"${hidden}"`)}'`,
      beside: `node -e '${connect(`"${beside}"`)}'`,
    };
    expect(await attempt(world, world.repo(), tries, { user })).toEqual(forAll(['own']));
  },
);

onLinux.for(USERS)(
  'as %s, a list opens those hosts only, and a refused request fails alone',
  async (user, { world }) => {
    const [listed, other] = [`127.0.0.2:${await listen(0, '127.0.0.2')}`, `127.0.0.3:${await listen(0, '127.0.0.3')}`];
    const socket = world.path('outside.sock');
    await listen(socket);
    const tries = {
      other: `node ask.cjs GET http://${other}/`,
      otherTunnel: `node ask.cjs CONNECT http://${other}/`,
      direct: `node -e '${connect(other.split(':')[1], '"127.0.0.3"')}'`,
      socket: `node ask.cjs GET http://${listed}/ ${socket}`,
      listed: `node ask.cjs GET http://${listed}/`,
      tunnel: `node ask.cjs CONNECT http://${listed}/`,
    };
    const worked = await attempt(world, world.repo({ 'ask.cjs': ASK }), tries, {
      task: { network: '127.0.0.2', setup: [] },
      user,
    });
    expect(worked).toEqual({ setup: [], model: ['listed', 'tunnel'], gate: ['listed', 'tunnel'], reviewer: [] });
  },
);

onLinux(
  'with services, an open network reaches any host through the proxy, and keeps its own loopback',
  async ({ world }) => {
    const tries = {
      host: `node -e '${connect(await listen(0, '127.0.0.1'), '"127.0.0.1"')}'`,
      tunnel: `node ask.cjs CONNECT http://127.0.0.2:${await listen(0, '127.0.0.2')}/`,
    };
    const services = [{ name: 'idle', command: 'sleep 600', ready: 'true' }];
    const worked = await attempt(world, world.repo({ 'ask.cjs': ASK }), tries, {
      task: { network: true, services, setup: [] },
    });
    expect(worked).toEqual({ setup: [], model: ['tunnel'], gate: ['tunnel'], reviewer: [] });
  },
);

onLinux('with the network closed, a command goes on after an optional request', async ({ world }) => {
  const tries = { request: `node ask.cjs GET http://127.0.0.2:${await listen(0, '127.0.0.2')}/`, after: 'true' };
  const worked = await attempt(world, world.repo({ 'ask.cjs': ASK }), tries);
  expect(worked).toEqual({ ...forAll(['after']), setup: ['request', 'after'] });
});

test.for(['https://api.example.com/', 'api.example.com:443', 'all', '*', 'localhost'])(
  'network: %s is refused with the form of a host',
  async (network, { quick }) => {
    expect((await quick.run('t', simple(quick.repo(), { network }))).summary).toContain(
      'network[0]: must be true, false or host names',
    );
  },
);
