import fs from 'node:fs';
import { join } from 'node:path';
import { CODEX, DONE } from '../test/support/scratch.mjs';
import { medians, must, passed, row, startAgent, timed, trivial } from './measure.mjs';

const shell = (scratch, cwd, command) => must(scratch.spawn(['sh', '-c', command], { cwd, input: '' }).done);

/** These two install real packages, so they get the user's way to the registry. */
function reachRegistry(scratch) {
  for (const [name, value] of Object.entries(process.env)) {
    if (/^(NODE_EXTRA_CA_CERTS|NODE_OPTIONS|https?_proxy|npm_config_registry)$/i.test(name)) scratch.env[name] = value;
  }
}

async function library(scratch, manager) {
  const files = {
    '.gitignore': 'node_modules\ndist\n',
    'package.json': {
      name: 'library',
      type: 'module',
      scripts: { build: 'tsc', test: 'vitest run src' },
      devDependencies: { typescript: '^5', vitest: '^4', eslint: '^9' },
    },
    'tsconfig.json': {
      compilerOptions: { module: 'nodenext', strict: true, outDir: 'dist', skipLibCheck: true },
      include: ['src'],
    },
    'src/index.ts': 'export const one = 1;\n',
    'src/index.test.ts':
      "import { expect, test } from 'vitest';\nimport { one } from './index.js';\ntest('one', () => expect(one).toBe(1));\n",
  };
  const repo = scratch.repo(files, manager);
  await shell(scratch, repo, `${manager} install`);
  scratch.commit(repo, {});
  return repo;
}

/** The whole task also checks the workspace a second time, for its gate. */
export async function workspace(create) {
  const scratch = await create();
  reachRegistry(scratch);
  await startAgent(scratch);
  const many = Object.fromEntries(
    Array.from({ length: 25_000 }, (_, number) => [
      `d${number % 50}/e${number % 2500}/f${number}.txt`,
      `${number}\n`.repeat(200),
    ]),
  );
  const projects = [
    ['an npm project', await library(scratch, 'npm'), 'npm ci --prefer-offline --no-audit'],
    ['a pnpm project', await library(scratch, 'pnpm'), 'pnpm install --frozen-lockfile --prefer-offline'],
    ['25,000 files', scratch.repo(many, 'many'), 'true'],
  ];
  for (const [index, [name, repo, install]] of projects.entries()) {
    const task = (round) =>
      timed(() => (scratch.drop(`p${index}r${round}`, trivial(repo)), passed(scratch, `p${index}r${round}`)));
    const fresh = () =>
      timed(() =>
        shell(
          scratch,
          repo,
          `git worktree add -q --detach ../fresh && (cd ../fresh && ${install}) && git worktree remove --force ../fresh`,
        ),
      );
    await task('warm');
    const untilCommitted = (round) => {
      const at = (name) => Date.parse(scratch.history(`p${index}r${round}`).find(({ event }) => event === name).at);
      return at('committed') - at('started');
    };
    const [whole, ours, theirs] = await medians(7, task, untilCommitted, fresh);
    row(`Workspace ready and result committed, ${name}`, 'ms', ours, 'fresh worktree, install, remove', theirs);
    row('The whole of that task, from drop to report', 'ms', whole, 'the same', theirs);
  }
}

/** The real Codex binary and sandbox, on BENCH_REPO (an npm project) or else a small TypeScript library. */
export async function real(create) {
  const scratch = await create({ codex_bin: CODEX });
  reachRegistry(scratch);
  const repo = scratch.path('ours');
  scratch.git(scratch.root, 'clone', '-q', process.env.BENCH_REPO ?? (await library(scratch, 'npm')), repo);
  scratch.git(scratch.root, 'clone', '-q', repo, 'bare');
  await shell(scratch, scratch.path('bare'), 'npm ci --ignore-scripts');
  scratch.model = ({ step }) => (step === 0 ? { shell: 'date > note.txt' } : { say: DONE });
  await startAgent(scratch);

  const task = (round) =>
    timed(
      () => (scratch.drop(`t${round}`, { repo, prompt: 'Leave a note', review: 'none' }), passed(scratch, `t${round}`)),
    );
  const cold = await task('warm');
  const gates = scratch
    .outcome('twarm')
    .gates.results.map(({ command }) => command)
    .join(' && ');
  const codex = `echo Leave a note | ${CODEX} exec --json -s workspace-write -c 'approval_policy="never"' -c allow_login_shell=false --disable shell_snapshot -`;
  const bare = async () => {
    await shell(scratch, scratch.path('bare'), 'git clean -fdxq -e node_modules');
    return timed(() =>
      shell(scratch, scratch.path('bare'), `export CI=true PATH=$PWD/node_modules/.bin:$PATH; ${codex} && ${gates}`),
    );
  };
  const [ours, theirs] = await medians(7, task, bare);
  if (fs.existsSync(join(scratch.home, 'state/t6/attempt-0/setup.log'))) throw new Error('A warm task installed again');
  row('A whole real task, warm', 's', ours / 1000, 'the same Codex call and gates, bare', theirs / 1000);
  row("A repository's first task: install, and gates on the base too", 's', cold / 1000);
}
