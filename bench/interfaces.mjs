import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI, CODEX } from '../test/support/scratch.mjs';
import { homeWithHistory } from './history.mjs';
import { medians, must, row, runBatch, startAgent, timed, trivial, until } from './measure.mjs';

/** Everything else that users call, large beside small. */
export async function interfaces(create) {
  const scratch = await create();
  const [repo, agent] = [scratch.repo(), await startAgent(scratch)];
  const chain = (name, count) =>
    timed(() =>
      runBatch(scratch, name, count, (number) => trivial(repo, number > 0 && { depends_on: `${name}.${number - 1}` })),
    );
  const short = (await chain('short', 30)) / 30;
  row('A 1,000-task chain, each task', 'ms', (await chain('long', 1000)) / 1000, 'a chain of 30', short);

  await runBatch(scratch, 'land', 30, () => trivial(repo));
  // Each file stays under the size that needs the lead's approval.
  const prompt = 'run: for part in 1 2 3 4 5 6; do seq $part 600000 > big-$part.txt; done';
  await runBatch(scratch, 'big', 1, () => trivial(repo, { prompt, gates: ['seq 7000000'] }));
  await agent.stop();
  const command =
    (...args) =>
    () =>
      timed(() => must(scratch.spawn(['sh', '-c', '"$@" > /dev/null', 'sh', process.execPath, CLI, ...args]).done));
  await compare(
    '`land --preview`, 30 branches',
    command('land', '--preview', ...Array.from({ length: 30 }, (_, number) => `land.${number}`)),
    'one',
    command('land', '--preview', 'land.0'),
  );
  await compare('`logs`, 55 MB', command('logs', 'big.0'), 'a small task', command('logs', 'land.0'));
  await compare('`diff`, 28 MB', command('diff', 'big.0'), 'a small task', command('diff', 'land.0'));
  scratch.configure({ codex_bin: CODEX });
  const idle = await command('doctor', '--repo', repo)();
  await must(scratch.cli(['add', '-'], { input: JSON.stringify(Array(1000).fill(trivial(repo))) }));
  row('`doctor`, 1,000 tasks queued', 'ms', await command('doctor')(), 'none queued', idle);
  row('`status`, 1,000 tasks queued', 'ms', await command('status')());

  const homes = [await homeWithHistory(create, 10_000), await homeWithHistory(create, 10)];
  await compare(
    '`digest`, 10,000 tasks',
    () => timeCli(homes[0], ['digest']),
    '10 tasks',
    () => timeCli(homes[1], ['digest']),
  );
  await mcp(homes);
  await writing(create);
  await landing(create);
}

async function compare(measure, large, peer, small) {
  const [ours, theirs] = await medians(3, large, small);
  row(measure, 'ms', ours, peer, theirs);
}

function timeCli(scratch, args, cwd) {
  return timed(() => must(scratch.cli(args, { cwd })));
}

/** The ways to write tasks, with no agent running. */
async function writing(create) {
  const scratch = await create();
  const [small, large] = [projectOf(scratch, 10), projectOf(scratch, 10_000)];
  const lines = (count, line) => Array.from({ length: count }, (_, number) => line(number)).join('\n');
  const add = (flags, text) => (round) =>
    timeCli(scratch, ['add', ...flags, scratch.write('task.md', text(round))], small);
  const checklist = (count) =>
    add(['--each'], (round) => lines(count, (item) => `- [ ] Item ${item} of ${count}, ${round}`));
  const document = (count) =>
    add([], () => lines(count, (step) => `## Step ${step}\n\n- Keep [the link](a.md) and \`code\`\n`));
  const attaching = (bytes) => add(['--attach', scratch.write(`${bytes}.txt`, 'x'.repeat(bytes))], () => 'Read it');
  const init = (repo) => () => timeCli(scratch, ['init', '--print'], repo);
  await compare('`init`, 10,000 files', init(large), '10 files', init(small));
  await compare('`add`, 1,000 sections of Markdown', document(1000), 'one', document(1));
  await compare('`add --attach`, 5 MB', attaching(5e6), '1 KB', attaching(1000));
  await compare('`add --each`, 500 items', checklist(500), '5 items', checklist(5));
}

/** What follows a night's work. Each of these happens once, so there is one sample. */
async function landing(create) {
  const times = [];
  for (const count of [300, 30]) {
    const scratch = await create();
    const repo = projectOf(scratch, count * 10);
    const agent = await startAgent(scratch);
    await runBatch(scratch, 'night', count, () => trivial(repo));
    times.push([
      await timed(() => until(() => agent.output.includes(`: ${count} stacked`))),
      await timeCli(scratch, ['open', 'night.0']),
      await timeCli(scratch, ['land', '--all']),
    ]);
    await agent.stop();
  }
  const [large, small] = times;
  row('A round of integration, 300 tasks', 'ms', large[0], '30 tasks', small[0]);
  row('`open`, 3,000 files', 'ms', large[1], '300 files', small[1]);
  row('`land --all`, 300 tasks', 'ms', large[2], '30 tasks', small[2]);
}

function projectOf(scratch, count) {
  const files = Array.from({ length: count }, (_, number) => [`src/${number % 100}/${number}.js`, '']);
  const manifest = { name: 'app', scripts: { test: 'node --test' } };
  return scratch.repo({ 'package.json': manifest, ...Object.fromEntries(files) }, `repo-${count}`);
}

async function mcp(homes) {
  const clients = await Promise.all(
    homes.map(async ({ env }) => {
      const client = new Client({ name: 'bench', version: '1' });
      await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], env }));
      return client;
    }),
  );
  const calls = {
    submit: (round, repo) => ({ tasks: [trivial(repo, { task_id: `new${round}` })] }),
    cancel: (round) => ({ task_id: `new${round}` }),
    reply: (round) => ({ reply_to: `new${round}`, action: 'retry' }),
    list: () => ({}),
    report: () => ({ task_id: 'seed' }),
    diff: () => ({ task_id: 'seed' }),
    wait: () => ({ task_ids: ['seed'] }),
  };
  for (const [name, input] of Object.entries(calls)) {
    const [large, small] = await medians(
      7,
      ...clients.map(
        (client, index) => (round) =>
          timed(async () => {
            const { isError, content } = await client.callTool({
              name,
              arguments: input(round, homes[index].repoPath),
            });
            if (isError) throw new Error(content[0].text);
          }),
      ),
    );
    row(`MCP \`${name}\`, 10,000 tasks`, 'ms', large, '10 tasks', small);
  }
  await Promise.all(clients.map((client) => client.close()));
}
