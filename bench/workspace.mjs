import { medians, passed, row, startAgent, timed, trivial } from './measure.mjs';
import { reachRegistry, shell } from './projects.mjs';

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
