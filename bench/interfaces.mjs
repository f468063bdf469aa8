import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI, CODEX } from '../test/support/scratch.mjs';
import { homeWithHistory } from './history.mjs';
import { medians, must, row, runBatch, startAgent, timed, trivial } from './measure.mjs';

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
  await runBatch(scratch, 'big', 1, () =>
    trivial(repo, { prompt: 'run: seq 3000000 > big.txt', gates: ['seq 7000000'] }),
  );
  await agent.stop();
  const command =
    (...args) =>
    () =>
      timed(() => must(scratch.spawn(['sh', '-c', '"$@" > /dev/null', 'sh', process.execPath, CLI, ...args]).done));
  const compare = async (measure, large, peer, small) => {
    const [ours, theirs] = await medians(3, large, small);
    row(measure, 'ms', ours, peer, theirs);
  };
  await compare(
    '`land --preview`, 30 branches',
    command('land', '--preview', ...Array.from({ length: 30 }, (_, number) => `land.${number}`)),
    'one',
    command('land', '--preview', 'land.0'),
  );
  await compare('`logs`, 55 MB', command('logs', 'big.0'), 'a small task', command('logs', 'land.0'));
  await compare('`diff`, 26 MB', command('diff', 'big.0'), 'a small task', command('diff', 'land.0'));
  scratch.configure({ codex_bin: CODEX });
  const idle = await command('doctor', '--repo', repo)();
  await must(scratch.cli(['add', '-'], { input: JSON.stringify(Array(1000).fill(trivial(repo))) }));
  row('`doctor`, 1,000 tasks queued', 'ms', await command('doctor')(), 'none queued', idle);
  row('`status`, 1,000 tasks queued', 'ms', await command('status')());

  const homes = [await homeWithHistory(create, 10_000), await homeWithHistory(create, 10)];
  await mcp(homes);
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
