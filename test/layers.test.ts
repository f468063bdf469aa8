import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT } from './support/world.ts';

test('imports point down the list of folders in docs/architecture.md', () => {
  const table = fs
    .readFileSync(join(PROJECT, 'docs/architecture.md'), 'utf8')
    .split('## The source')[1]
    .split('\n## ')[0];
  const layers = [...table.matchAll(/^\| (`.*?) \|/gm)].map(([, names]) => names.replaceAll('`', '').split(', '));
  const source = join(PROJECT, 'src');
  expect(layers.flat().toSorted()).toEqual(fs.readdirSync(source).toSorted());

  const folderOf = (path) => relative(source, path).split('/')[0];
  const depth = (path) => layers.findIndex((names) => names.includes(folderOf(path)));
  const files = fs
    .readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(source, name));
  const upward = files.flatMap((file) =>
    [...fs.readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\..*\.tsx?)'/g)]
      .map(([, path]) => join(dirname(file), path))
      .filter((target) => depth(target) < depth(file))
      .map((target) => `${relative(source, file)} -> ${relative(source, target)}`),
  );
  expect(upward).toEqual([]);
});
