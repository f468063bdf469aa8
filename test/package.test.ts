import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { CLI, PROJECT, simple, test } from './support/world.ts';

const LICENCES = 'dist/THIRD-PARTY-LICENSES.txt';
const read = (path) => fs.readFileSync(join(PROJECT, path), 'utf8');
const sourcesIn = (map) => JSON.parse(fs.readFileSync(map, 'utf8')).sources;

/** Has Node run `code` before the CLI starts. */
const preloading = (scratch, code) => ({ env: { NODE_OPTIONS: `--require ${scratch.write('preload.cjs', code)}` } });

/** The line of source that a trace's first frame in `file` points to. */
function lineIn(trace, file) {
  const [, line] = new RegExp(`[ (]${file}:(\\d+):\\d+`).exec(trace) ?? expect.fail(`No ${file} in ${trace}`);
  return read(file).split('\n')[Number(line) - 1];
}

test('the licence of every bundled package is there in full, and no other', () => {
  const licences = read(LICENCES);
  const maps = fs
    .readdirSync(join(PROJECT, 'dist'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.map'));
  const mapped = maps
    .flatMap((name) => sourcesIn(join(PROJECT, 'dist', name)))
    .flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const listed = [...licences.matchAll(/^={80}\n(\S+) /gm)].map(([, name]) => name);
  // Rolldown's own helpers are in no source map.
  expect(new Set(listed)).toEqual(new Set([...mapped, 'rolldown']));
  for (const file of ['preact/LICENSE', 'commander/LICENSE', 'openai/LICENSE']) {
    expect(licences).toContain(read(`node_modules/${file}`).trim());
  }
});

test('the package ships the licences and the source maps', async ({ quick }) => {
  for (const path of ['dist', 'package.json']) {
    fs.cpSync(join(PROJECT, path), quick.path('copy', path), { recursive: true });
  }
  // Packing would otherwise build again.
  quick.write('copy/package.json', { ...JSON.parse(read('package.json')), scripts: {} });
  const { stdout } = await quick.spawn(['npm', 'pack', '--dry-run', '--json', '--offline', '--no-update-notifier'], {
    cwd: quick.path('copy'),
  }).done;
  const paths = JSON.parse(stdout)[0].files.map(({ path }) => path);
  expect(paths).toEqual(expect.arrayContaining([LICENCES, 'dist/intray.js.map']));
});

test('a logged stack trace names the source files and lines', async ({ quick }) => {
  const bug = `const fs = require('node:fs'), real = fs.statfsSync;
    fs.statfsSync = (path) => { if (new Error().stack.includes('at guarded')) throw new TypeError('A bug'); return real(path); };`;
  const report = await quick.run('t', simple(quick.repo()), preloading(quick, bug));
  expect(report.reason.code).toBe('internal_error');
  const lines = fs.readFileSync(join(quick.home, 'state/_agent/agent.log'), 'utf8').trim().split('\n');
  const { err } = lines.map((line) => JSON.parse(line)).find((entry) => entry.err);
  expect(lineIn(err.stack, 'src/runner/step.ts')).toContain('requireSpace(');
});

test('a printed stack trace does too, wherever the package is installed', async ({ quick }) => {
  const dist = quick.path('my tools (new)/dist');
  fs.cpSync(join(PROJECT, 'dist'), dist, { recursive: true });
  const bug = `require('node:fs').existsSync = () => { throw new TypeError('A bug'); };`;
  const argv = [process.execPath, join(dist, 'intray.js'), 'status'];
  const { code, stderr } = await quick.spawn(argv, preloading(quick, bug)).done;
  expect([code, lineIn(stderr, 'src/store/home.ts')]).toEqual([1, expect.stringContaining('existsSync')]);
  expect(stderr).not.toContain(dist);
});

test('so does the trace of an uncaught exception', async ({ quick }) => {
  const bug = `process.stdout.write = () => { const error = new TypeError('A bug'); setImmediate(() => { throw error; }); };`;
  const { code, stderr } = await quick.cli(['status'], preloading(quick, bug));
  expect([code, stderr]).toEqual([1, expect.stringMatching(/TypeError: A bug.*\(src\/cli\/.+\.ts:\d+/s)]);
});

test('a command that succeeds reads no source map, and status does not load zod', async ({ quick }) => {
  const spy = `const fs = require('node:fs'), real = fs.readFileSync;
    fs.readFileSync = (path, ...rest) => { const data = real(path, ...rest); fs.writeSync(2, path + '\\n'); return data; };`;
  const { code, stderr } = await quick.cli(['status'], preloading(quick, spy));
  const files = stderr.split('\n').filter((path) => path.startsWith(join(PROJECT, 'dist')));
  expect([code, files.includes(CLI), files.filter((path) => path.endsWith('.map'))]).toEqual([0, true, []]);
  const sources = files.filter((path) => fs.existsSync(`${path}.map`)).flatMap((path) => sourcesIn(`${path}.map`));
  expect(sources).toContain('../src/git/git.ts');
  expect(sources.filter((path) => path.includes('/zod/'))).toEqual([]);
});
