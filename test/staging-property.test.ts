import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { simple, test } from './support/world.ts';

const SEED = Number(process.env.SEED ?? 15);
const CASES = Number(process.env.CASES ?? 16);

const ATTRIBUTES = '*.txt text\n*.bat text eol=crlf\n*.bin -text\n';
/** Committed before the attributes, so the CRLF is in the blobs. */
const BASE = {
  '.gitignore': 'lib/\n',
  a: 'a\n',
  'b/a': '#!/bin/sh\n',
  'b/b/a': 'deep\n',
  'b/old.txt': 'one\r\ntwo\r\n',
  'old.txt': 'one\r\ntwo\n',
  'run.bat': 'one\r\ntwo\n',
};

// Few names, so that edits often meet each other and the base's files.
const plainName = fc.constantFrom('a', 'b', 'old.txt', 'run.bat', 'x.bin');
const oddName = fc.constantFrom('-n', 'sp ace', 'é翻', 'new\nline', '*', 'q"\\', ':(top)', 'tab\t');
const anyPath = fc
  .array(fc.oneof({ arbitrary: plainName, weight: 4 }, { arbitrary: oddName, weight: 1 }), {
    minLength: 1,
    maxLength: 3,
  })
  .map((names) => names.join('/'));
const path = fc.oneof(anyPath, fc.constantFrom(...Object.keys(BASE).slice(1), 'b', 'b/b'));
const content = fc.constantFrom('', 'new\\n', 'new\\r\\nlines\\r\\n', 'mixed\\r\\nends\\n', 'nul\\000byte');

const quote = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
/** Each edit is a shell command. `room` clears a path, and makes real folders above it. */
const PRELUDE = `room() (IFS=/; set -f; set -- $1; while [ $# -gt 1 ]; do
  if [ -L "./$1" ] || [ ! -d "./$1" ]; then rm -f "./$1"; mkdir "./$1"; fi; cd "./$1"; shift; done; rm -rf "./$1")
plain() { [ -f "./$1" ] && [ ! -L "./$1" ]; }`;
const at = (toCommand) => path.map((name) => toCommand(quote(name), quote(`./${name}`)));
const edit = fc.oneof(
  content.chain((text) => at((name, file) => `room ${name}; printf '${text}' > ${file}`)),
  fc.constantFrom('a', 'b', 'nowhere').chain((to) => at((name, file) => `room ${name}; ln -s ${to} ${file}`)),
  fc.constantFrom('755', '644', '400').chain((mode) => at((name, file) => `plain ${name} && chmod ${mode} ${file}`)),
  at((name) => `room ${name}`),
  at((name, file) => `plain ${name} && touch ${file}`),
  at((name, file) => `room ${name}; git init -q ${file}; echo nested > ${file}/a`),
  fc.constantFrom(
    'room moved; mv b moved && ln -s moved b',
    'room b/lib/helper.js; echo ignored > b/lib/helper.js',
    'room b/git~1; echo forbidden > b/git~1',
    String.raw`echo latin > "$(printf 'caf\351')"`,
    `echo '*.bin text=auto' >> .gitattributes`,
  ),
);

/** The mode and bytes of each file and link, by its latin1 path. */
function readFolder(root, folder = '', found = new Map()) {
  const onDisk = (name) => Buffer.from(join(root, name), 'latin1');
  for (const name of fs.readdirSync(onDisk(folder), 'latin1').filter((entry) => entry !== '.git')) {
    const [inner, stats] = [join(folder, name), fs.lstatSync(onDisk(join(folder, name)))];
    if (stats.isDirectory()) readFolder(root, inner, found);
    else if (stats.isSymbolicLink()) found.set(inner, ['120000', fs.readlinkSync(onDisk(inner), 'latin1')]);
    else found.set(inner, [stats.mode & 0o100 ? '100755' : '100644', fs.readFileSync(onDisk(inner), 'latin1')]);
  }
  return found;
}

function readCommit(repo, commit) {
  const listing = execFileSync('git', ['-C', repo, 'ls-tree', '-rz', commit], { encoding: 'latin1' });
  const entries = listing.split('\0').slice(0, -1);
  return new Map(entries.map((entry) => [entry.slice(53), `${entry.slice(0, 6)} ${entry.slice(12, 52)}`]));
}

const blobId = (text) => createHash('sha1').update(`blob ${text.length}\0${text}`, 'latin1').digest('hex');

test(`the commit is what the model left, or the outcome names the difference (seed ${SEED})`, async ({ quick }) => {
  const repo = quick.repo(BASE);
  quick.write(join(repo, '.gitattributes'), ATTRIBUTES);
  quick.git(repo, 'add', '.gitattributes');
  quick.git(repo, 'commit', '-qm', 'Attributes');
  const base = readCommit(repo, 'main');
  quick.git(quick.root, 'clone', '-q', repo, 'fresh');
  const fresh = readFolder(quick.path('fresh'));

  // One agent does all the cases, which is quicker than fc.assert, and has each reuse the workspace of another.
  const cases = await fc.sample(fc.array(edit, { minLength: 3, maxLength: 10 }), { seed: SEED, numRuns: CASES });
  for (const [number, edits] of cases.entries()) {
    const script = [PRELUDE, ...edits, `cp -RP . '${quick.path(`left-${number}`)}'`].join('\n');
    const prompt = `run: sh '${quick.write(`edits-${number}.sh`, script)}'`;
    quick.drop(`t${number}`, simple(repo, { prompt, max_repairs: 0, integrate: false }));
  }
  await quick.drain();

  for (const [number, edits] of cases.entries()) {
    const { commit, findings, reason } = quick.outcome(`t${number}`);
    const left = readFolder(quick.path(`left-${number}`));
    const isAuto = left.get('.gitattributes')[1].includes('auto');
    const expected = new Map();
    for (const [name, [mode, text]] of left) {
      const keptIn = { 'b/lib/helper.js': 'ignored', 'b/git~1': 'uncommitted' }[name.replace(/^moved/, 'b')];
      if (keptIn) {
        expect(JSON.stringify([findings, reason])).toContain(name);
        expect(fs.readFileSync(join(quick.home, `state/t${number}/attempt-0`, keptIn, name), 'utf8')).toBe(text);
        continue;
      }
      const isText = /\.(txt|bat)$/.test(name) || (isAuto && name.endsWith('.bin'));
      const isUntouched = String(fresh.get(name)) === String([mode, text]);
      const stored = isText ? text.replaceAll('\r\n', '\n') : text;
      expected.set(name, isUntouched ? base.get(name) : `${mode} ${blobId(stored)}`);
    }
    expect(readCommit(repo, commit ?? 'main'), [...edits, reason?.message].join('\n')).toEqual(expected);
  }
});
