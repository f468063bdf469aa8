import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PROJECT, simple, test } from './support/world.ts';

const TSC = join(PROJECT, 'node_modules/.bin/tsc');
const STRICT = ['--strict', '--module', 'nodenext', '--target', 'es2022'];

/** Makes a project whose only package is intray, as `npm pack` ships it. */
function installPacked(world): string {
  // A copy without scripts is packed, since `prepare` would rebuild dist/ under the other tests.
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync(join(PROJECT, 'package.json'), 'utf8'));
  world.write('source/package.json', manifest);
  for (const name of manifest.files) fs.cpSync(join(PROJECT, name), world.path('source', name), { recursive: true });
  const options = { cwd: world.path('source'), env: world.env, encoding: 'utf8', stdio: 'pipe' } as const;
  const tarball = execFileSync('npm', ['pack', '--offline', '--no-update-notifier'], options).trim();
  const installed = world.path('app/node_modules/intray');
  fs.mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1'], options);
  world.write('app/package.json', { type: 'module' });
  return world.path('app');
}

/** Runs `body` in a process of its own, which must end by itself, and returns what it returns. */
async function lead(world, body: string, input: unknown = null) {
  const script = `const listeners = () => process.eventNames().map((name) => String(name) + process.listenerCount(name));
    const before = listeners();
    const { openHome, IntrayError } = await import(${JSON.stringify(join(PROJECT, 'dist/index.mjs'))});
    const [home, input] = [openHome(), ${JSON.stringify(input)}];
    const failure = (call) => call.then(() => 'none', (error) => error instanceof IntrayError ? error.code : error.name);
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const { code, stdout, stderr } = await world.spawn([process.execPath, world.write('lead.mjs', script)]).done;
  expect([code, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

test('the packed package type-checks without other packages, and its example plans, reviews and lands', async ({
  world,
}) => {
  const cwd = installPacked(world);
  world.write(
    'app/strict.ts',
    `import { IntrayError, openHome } from 'intray';
    const home = openHome();
    export const codeOf = (error: unknown): string => (error instanceof IntrayError ? error.code : '');
    export const ids: string[] = await home.submit([{ repo: '.', prompt: 'Do it' }]);
    // @ts-expect-error A task needs a prompt.
    await home.submit({ repo: '.' });
    // @ts-expect-error An answer needs text.
    await home.reply('t', { action: 'answer' });
    // @ts-expect-error The agent's own fields are not in the types.
    (await home.status('t')).state?.commits;`,
  );
  fs.copyFileSync(join(cwd, 'node_modules/intray/examples/lead.ts'), join(cwd, 'lead.ts'));
  const nodeTypes = ['--types', 'node', '--typeRoots', join(PROJECT, 'node_modules/@types'), '--skipLibCheck'];
  for (const args of [
    ['--noEmit', 'strict.ts'],
    [...nodeTypes, 'lead.ts'],
  ]) {
    expect(await world.spawn([TSC, ...STRICT, ...args], { cwd }).done).toMatchObject({ code: 0, stdout: '' });
  }

  world.script({ execute: ['echo Hi > GREETING.md', 'echo Welcome > GREETING.md'] });
  const repo = world.repo();
  world.agent();
  expect(await world.spawn([process.execPath, 'lead.js', repo], { cwd }).done).toMatchObject({
    code: 0,
    stdout: 'Asked to plan\nAsked to review\nAsked to review\nPASS after 2 attempts; landed\n',
  });
  expect(world.git(repo, 'show', 'main:GREETING.md')).toBe('Welcome');
});

test('a lead submits, reads, approves and lands, and its process is left as it was', async ({ quick }) => {
  const repo = quick.repo();
  const tasks = [simple('repo', { task_id: 'a', require_approval: ['result'] }), simple(repo, { task_id: 'b' })];
  const queued = await lead(quick, `return [await home.submit(input), await home.status('a')]`, tasks);
  expect(queued).toMatchObject([['a', 'b'], { state: { state: 'pending' }, outcome: null }]);
  expect(Object.keys(queued[1].state).join(' ')).toBe(
    'task_id state phase progress attempt verdict reason waiting_for accepted_at started_at updated_at finished_at owner command worker activity',
  );
  await quick.drain();

  const seen = await lead(
    quick,
    `const asked = await home.wait('a');
    await home.reply(asked, { action: 'approve' });
    return {
      asked: asked.reason.code,
      verdict: (await home.wait('a')).verdict,
      repeated: await failure(home.reply(asked, { action: 'approve' })),
      diff: await home.diff('a'),
      ready: (await home.overview()).groups.land.map((row) => row.task_id),
      preview: await home.land(['a'], { preview: true }),
      landed: await home.land('all'),
      listeners: listeners().filter((it) => !before.includes(it)),
      patched: [Object.hasOwn(process, 'emit'), Symbol.for('graceful-fs.queue') in globalThis],
      timers: process.getActiveResourcesInfo().filter((name) => name === 'Timeout'),
    };`,
  );
  expect(seen).toMatchObject({
    asked: 'needs_approval',
    verdict: 'PASS',
    repeated: 'invalid_reply',
    diff: { files_modified: ['a.txt'], diff: expect.stringContaining('+done') },
    ready: ['a', 'b'],
    preview: { complete: true, landings: [{ moved: false }] },
    landed: { complete: true, landings: [{ moved: true }] },
    listeners: [],
    patched: [false, false],
    timers: [],
  });
  expect(quick.git(repo, 'ls-files')).toBe('README.md\na.txt\nb.txt');
});

test('bad calls reject with a code, and an aborted wait leaves its task queued', async ({ quick }) => {
  const seen = await lead(
    quick,
    `const id = await home.submit(input);
    const stop = new AbortController();
    return [
      await failure(home.submit({ repo: input.repo })),
      await failure(home.submit(undefined)),
      await failure(home.submit([])),
      await failure(home.reply(id, { action: 'answer' })),
      await failure(home.status('nobody')),
      await failure(home.wait('nobody')),
      await failure(home.diff('nobody')),
      await failure(home.wait(id, { signal: stop.signal, onProgress: () => stop.abort() })),
      (await home.status(id)).state.state,
      (await home.reply(id, { action: 'cancel' })).state,
    ];`,
    simple(quick.repo()),
  );
  expect(seen.join(' ')).toBe(
    'invalid_task invalid_task invalid_task invalid_reply unknown_task unknown_task unknown_task AbortError pending canceled',
  );
});

test('the page offers to land a passed task only while its branch is there', async ({ quick }) => {
  const repo = quick.repo();
  const { commit } = await quick.run('t', simple(repo));
  const ui = quick.spawn([process.execPath, join(PROJECT, 'dist/intray.js'), 'ui']);
  await expect.poll(() => ui.output).toMatch(/#token=\S+\n/);
  const [, origin, token] = /(http:\S+)\/#token=(\S+)/.exec(ui.output);
  const actions = async () =>
    (await (await fetch(`${origin}/api/task?id=t`, { headers: { authorization: `Bearer ${token}` } })).json()).actions;
  expect(await actions()).toEqual(['land', 'retry']);
  quick.git(repo, 'branch', '-D', 'intray/t');
  expect(await actions()).toEqual(['retry']);
  quick.git(repo, 'branch', 'intray/t', commit);
  expect(await actions()).toEqual(['land', 'retry']);
});
