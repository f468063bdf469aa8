import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** Serves files by path on loopback until the test ends. `files` may be filled in afterwards. */
export async function serve(isAllowed = (_request) => true) {
  const files = new Map();
  const hits = [];
  const server = createServer((request, response) => {
    const body = files.get(decodeURIComponent(request.url));
    hits.push(request.url);
    const type = typeof body === 'string' && body.startsWith('<') ? 'text/html' : 'application/json';
    response
      .writeHead(!isAllowed(request) ? 401 : body === undefined ? 404 : 200, { 'content-type': type })
      .end(isAllowed(request) ? body : undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as any;
  return { files, hits, port, url: `http://127.0.0.1:${port}` };
}

export function tarball(world, top, files) {
  for (const [path, content] of Object.entries(files)) world.write(`packing/${top}/${path}`, content);
  const bytes = execFileSync('tar', ['-cz', '-C', world.path('packing'), top]);
  execFileSync('rm', ['-r', world.path('packing')]);
  return bytes;
}

/** A private npm registry, named with its token in the user's ~/.npmrc. Each package exports its own name. */
export async function npmRegistry(world, packages: Record<string, object> = { one: {}, two: {} }) {
  const registry = await serve((request) => request.headers.authorization === 'Bearer registry-secret');
  for (const [name, more] of Object.entries(packages)) {
    const manifest = { name, version: '1.0.0', ...more };
    const bytes = tarball(world, 'package', { 'package.json': manifest, 'index.js': `module.exports = '${name}';\n` });
    const hash = (kind, encoding) => createHash(kind).update(bytes).digest(encoding);
    const dist = {
      tarball: `${registry.url}/${name}/-/${name}-1.0.0.tgz`,
      integrity: `sha512-${hash('sha512', 'base64')}`,
      shasum: hash('sha1', 'hex'),
    };
    registry.files.set(`/${name}/-/${name}-1.0.0.tgz`, bytes);
    registry.files.set(
      `/${name}`,
      JSON.stringify({
        name,
        'dist-tags': { latest: '1.0.0' },
        time: { '1.0.0': '2020-01-01T00:00:00Z' },
        versions: { '1.0.0': { ...manifest, dist } },
      }),
    );
  }
  const npmrc = [
    `registry=${registry.url}/`,
    `//127.0.0.1:${registry.port}/:_authToken=registry-secret`,
    'always-auth=true',
    'audit=false',
    'update-notifier=false',
    'fetch-retries=0',
  ];
  world.write('user/.npmrc', `${npmrc.join('\n')}\n`);
  return registry;
}

/** A repository as its owner would have it: installed once by `command`, with the lockfile committed. */
export async function installed(world, files, command, name = 'repo') {
  const repo = world.repo({ '.gitignore': 'node_modules\ndist\n.venv\ntarget\n', ...files }, name);
  const { code, stdout, stderr } = await world.spawn(['sh', '-c', command], { cwd: repo, input: '' }).done;
  if (code !== 0) throw new Error(stdout + stderr);
  world.commit(repo, {});
  return repo;
}
