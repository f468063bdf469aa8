import fs from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { CLI, CODEX, PROJECT, simple, test } from './support/world.ts';

async function connect(world) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], env: world.env }));
  onTestFinished(() => client.close());
  const raw = (name, input, options?): Promise<any> => client.callTool({ name, arguments: input }, options);
  return {
    client,
    raw,
    call: async (name, input, options?) => JSON.parse((await raw(name, input, options)).content[0].text),
  };
}

test('a client submits, waits with progress, reads and replies; tools say what they may do', async ({ quick }) => {
  const { client, call, raw } = await connect(quick);
  const { tools } = await client.listTools();
  const having = (hint) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect([having('readOnlyHint'), having('destructiveHint')]).toEqual([
    ['list', 'report', 'diff', 'wait'],
    ['reply', 'cancel'],
  ]);

  const repo = quick.repo();
  const tasks = [
    simple(repo, { task_id: 'big', prompt: 'run: seq 20000 > big.txt', require_approval: ['result'] }),
    simple(repo, { task_id: 'later', depends_on: ['never'] }),
  ];
  expect(await call('submit', { tasks })).toMatchObject({
    task_ids: ['big', 'later'],
    notice: expect.stringContaining('No agent is running'),
  });
  expect(await call('wait', { task_ids: ['big'], timeout_seconds: 600 })).toMatchObject({ stopped: false });
  const agent = quick.agent();
  await expect.poll(() => agent.output).toContain('Watching');
  const [{ request_id }] = (await call('wait', { task_ids: ['big'] })).tasks;
  const progress = [];
  expect(
    await call(
      'wait',
      { task_ids: ['later'], timeout_seconds: 0.2 },
      { onprogress: ({ message }) => progress.push(message) },
    ),
  ).toMatchObject({ stopped: false });
  expect(progress).toEqual(['later 0% Accepted']);

  let diff = '';
  for (let offset = 0; offset !== undefined;) {
    const { content } = await raw('diff', { task_id: 'big', offset });
    expect(content[1].text.length).toBeLessThanOrEqual(24_000);
    diff += content[1].text;
    offset = JSON.parse(content[0].text).next_offset;
  }
  expect(diff).toBe(fs.readFileSync(join(quick.home, 'outbox/big/changes.patch'), 'utf8'));

  expect(await raw('reply', { reply_to: 'big', action: 'approve', request_id: 'old' })).toMatchObject({
    isError: true,
  });
  expect(await call('reply', { reply_to: 'big', action: 'approve', request_id })).toMatchObject({ verdict: 'PASS' });
  expect(await call('report', { task_id: 'big' })).toMatchObject({
    verdict: 'PASS',
    files_modified: ['big.txt'],
    gates: [{ passed: true }],
  });
  expect(await call('cancel', { task_id: 'later' })).toMatchObject({ state: 'canceled' });
  expect(await call('list', {})).toMatchObject({
    land: { count: 1, tasks: [{ task_id: 'big' }] },
    queued: { count: 0 },
  });
  expect(await raw('submit', { tasks: [simple('/no/such')] })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('there is no folder') }],
  });
});

test('the real Codex binary finds the skill and the server, reads freely, and does not approve unasked', async ({
  world,
}) => {
  const repo = world.repo();
  const { request_id } = await world.run('t', simple(repo, { require_approval: 'start' }));
  await world.cli(['skill', 'install']);
  expect(
    (await world.spawn([CODEX, 'mcp', 'add', 'intray', '--', process.execPath, CLI, 'mcp', '--home', world.home]).done)
      .code,
  ).toBe(0);
  const using = (tool, input) => ({
    code: `try { text(await tools.mcp__intray__${tool}(${JSON.stringify(input)})); } catch (error) { text(String(error)); }`,
  });
  world.script({
    execute: [
      [
        using('report', { task_id: 't' }),
        using('submit', { tasks: [simple(repo, { task_id: 'new' })] }),
        using('reply', { reply_to: 't', action: 'approve', request_id }),
        { say: 'Done' },
      ],
    ],
  });
  await world.spawn(
    [CODEX, 'exec', '-c', 'approval_policy="never"', '-c', 'mcp_servers.intray.required=true', '-C', repo, '-'],
    { input: 'Lead' },
  ).done;
  expect(JSON.stringify(world.requests[0].body)).toContain('intray/SKILL.md');
  expect(world.requests[1].lastOutput).toContain(request_id);
  expect([world.state('new').state, world.state('t').state]).toEqual(['pending', 'waiting']);
});

test("skill install never overwrites, and the skill's own examples work", async ({ quick }) => {
  const mine = quick.write('user/.claude/skills/intray/SKILL.md', 'Mine');
  expect(await quick.json(['skill', 'install'])).toMatchObject([
    { host: 'codex', installed: true },
    { host: 'claude', installed: false },
  ]);
  expect(fs.readFileSync(mine, 'utf8')).toBe('Mine');

  const [task, review] = [
    ...fs.readFileSync(join(PROJECT, 'skills/intray/SKILL.md'), 'utf8').matchAll(/<<'END'\n([^]*?)END/g),
  ].map(([, text]) => JSON.parse(text));
  const { request_id } = await quick.run('slug-accents', {
    ...task,
    repo: quick.repo(),
    prompt: 'run: mkdir test; touch test/a',
    review: 'lead',
  });
  expect(
    (await quick.cli(['reply', 'slug-accents'], { input: JSON.stringify({ ...review, request_id }) })).stdout,
  ).toContain('is pending');
});

test('a 12 MB message is refused, and the server goes on', async ({ quick }) => {
  const { call } = await connect(quick);
  const tasks = [simple(quick.repo(), { prompt: 'x'.repeat(12_000_000) })];
  await expect(call('submit', { tasks })).rejects.toThrow('larger than the limit of 10 MiB');
  expect(await call('list', {})).toMatchObject({ queued: { count: 0 } });

  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 'first', method: 'tools/call', params: { tasks, id: 7 } })}\n`;
  expect(JSON.parse((await quick.cli(['mcp'], { input })).stdout)).toMatchObject({
    id: 'first',
    error: { code: -32_600 },
  });
});
