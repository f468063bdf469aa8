import { join } from 'node:path';
import { expect } from 'vitest';
import { commitTree, readBlobs, readBlobSizes, treeOf } from '../src/git/repo.ts';
import { grouped } from '../src/system/figures.ts';
import { repoAt } from '../src/workspace/open-repo.ts';
import { test } from './support/world.ts';

// Were a name such as main:a remembered, the checks would read an old file, and a change that they refuse could pass.
test('what git has said is remembered only by id, and a blob that was missing is asked for again', async ({
  quick,
}) => {
  const root = quick.repo({ a: 'one' });
  const location = { root, folder: '', git_dir: join(root, '.git'), head: null };
  const repo = repoAt(location, quick.path('pools'), new AbortController().signal);
  const read = async (...names: string[]): Promise<string[]> =>
    [...(await readBlobs(repo, names)).values()].map(String);
  const one = quick.git(root, 'rev-parse', 'main:a');
  const three = quick.git(root, 'hash-object', quick.write('three', 'three'));
  expect(await read(one, three, 'main:a')).toEqual(['one', 'one']);
  const first = await treeOf(repo, 'main');
  const copy = await commitTree(repo, 'main^{tree}', [], 'Copy');

  quick.commit(root, { a: 'three' });
  expect([...(await readBlobSizes(repo, [one, three])).values()]).toEqual([3, 5]);
  expect(await read('main:a', one, three)).toEqual(['three', 'one', 'three']);
  expect([...(await readBlobSizes(repo, [one, three])).values()]).toEqual([3, 5]);
  expect([await treeOf(repo, copy), await treeOf(repo, 'main')]).toEqual([
    first,
    quick.git(root, 'rev-parse', 'main^{tree}'),
  ]);
});

test('whole numbers are grouped as Intl groups them', () => {
  const counts = [0, 999, 1000, -123, -123_456, 12_345_678];
  expect(counts.map(grouped)).toEqual(counts.map((count) => count.toLocaleString('en')));
});
