import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

// LAND_SEEDS=50 tries fifty sequences, and LAND_SEED=7 starts at the seventh.
const SEEDS = Array.from(
  { length: Number(process.env.LAND_SEEDS ?? 1) },
  (_, index) => Number(process.env.LAND_SEED ?? 1) + index,
);
const IDS = ['a', 'b', 'c'];
const ACTIONS = ['merge', 'squash', 'revert', 'reset', 'rebase', 'follow', 'rename', 'land', 'landAll', 'edit'];

test.for(SEEDS)('status, diff and land agree with git through random sequence %i', async (seed, { quick }) => {
  let random = seed * 7919;
  const pick = <T>(items: T[]): T => items[(random = (random * 48_271) % 2_147_483_647) % items.length] as T;
  // Each task has a folder of its own, and a line in a file that they share with the user.
  const repo = quick.repo({ shared: [...IDS, 'user'].map((id) => `${id} 0\n${'-\n'.repeat(7)}`).join('') });
  const git = (...args: string[]): string => quick.git(repo, ...args);
  const setLine = (id: string, value: number): string => `perl -pi -e 's/^${id} .*/${id} ${value}/' shared`;
  const start = (id: string): string =>
    `mkdir ${id}; for n in 1 2 3; do echo ${id}$n > ${id}/$n; done; ${setLine(id, 1)}`;
  await quick.run(
    'all',
    IDS.map((id) => simple(repo, { id, prompt: `run: ${start(id)}` })),
  );

  // The oracle is plain git: a task's part of a commit is its folder and its line.
  const partOf = (id: string, commit: string): string =>
    git('ls-tree', commit, id) + git('grep', '-h', `^${id} `, commit, '--', 'shared');
  const isOnBranch = (id: string): boolean => partOf(id, 'HEAD') === partOf(id, `intray/${id}`);
  const hasArrived = (id: string): boolean => {
    const own = partOf(id, `intray/${id}`);
    const commits = git('rev-list', '--full-history', 'HEAD', '--', id).split('\n').filter(Boolean);
    return commits.some((commit) => partOf(id, commit) === own);
  };
  const isUntouched = (id: string): boolean => !git('rev-list', '--full-history', 'HEAD', '--', id);
  const land = async (ids: string[], args: string[]): Promise<void> => {
    const due = ids.filter((id) => !isOnBranch(id));
    const shown = quick.path('shown');
    git('worktree', 'add', '-q', '--detach', shown);
    for (const id of due) {
      quick.git(shown, 'apply', '--index', quick.write('patch', (await quick.cli(['diff', id])).stdout));
    }
    const expected = quick.git(shown, 'write-tree');
    git('worktree', 'remove', '--force', shown);
    const { complete, landings } = await quick.json(['land', ...args]);
    const landed = landings.flatMap(({ tasks }) => tasks).filter(({ result }) => result === 'landed');
    expect([complete, landed.map(({ task_id }) => task_id), git('rev-parse', 'HEAD^{tree}')], log.join()).toEqual([
      true,
      due,
      expected,
    ]);
    expect(ids.filter(isOnBranch), log.join()).toEqual(ids);
  };

  let root = git('rev-parse', 'HEAD');
  const log: string[] = [];
  const actions: Record<string, (id: string, step: number) => unknown> = {
    merge: (id) => isUntouched(id) && git('merge', '-q', '--no-edit', `intray/${id}`),
    squash: (id) => isUntouched(id) && (git('merge', '-q', '--squash', `intray/${id}`), quick.commit(repo, {})),
    revert(id) {
      const last = git('rev-list', '-1', '--first-parent', 'HEAD', '--', id);
      return last && git('revert', '--no-edit', '-m', '1', last);
    },
    reset: () => git('rev-parse', 'HEAD') !== root && git('reset', '-q', '--hard', 'HEAD~1'),
    rebase(_, step) {
      const newRoot = git('commit-tree', '-p', root, '-m', `Upstream ${step}`, `${root}^{tree}`);
      git('rebase', '-q', '--onto', newRoot, root);
      root = newRoot;
    },
    async follow(id, step) {
      const canRemove = git('ls-tree', '--name-only', `intray/${id}:${id}`)
        .split('\n')
        .filter((name) => /^\d$/.test(name));
      const edit = pick([
        `echo ${step} > ${id}/new${step}`,
        `echo ${step} > ${id}/new${step}; ${setLine(id, step + 2)}`,
        ...canRemove.slice(1).map((name) => `rm ${id}/${name}`),
      ]);
      await quick.cli(['retry', id, '--text', `More\nrun: ${edit}`]);
      await quick.drain();
    },
    rename: (_, step) => git('branch', '-m', `trunk${step}`),
    land: (id) => land([id], [id]),
    landAll: () =>
      land(
        IDS.filter((id) => !hasArrived(id)),
        ['--all'],
      ),
    edit: (_, step) =>
      quick.commit(repo, { shared: fs.readFileSync(join(repo, 'shared'), 'utf8').replace(/user .*/, `user ${step}`) }),
  };
  for (let step = 0; step < 16; step++) {
    const [action, id] = [pick([...ACTIONS, 'land', 'follow']), pick(IDS)];
    log.push(`${action} ${id}`);
    await actions[action]?.(id, step);
    const ready = (await quick.json(['status'])).tasks.filter(({ group }) => group === 'land');
    expect(ready.map(({ task_id }) => task_id).toSorted(), log.join()).toEqual(IDS.filter((it) => !hasArrived(it)));
  }
  for (const id of IDS) await land([id], [id]);
});
