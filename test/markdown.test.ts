import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readDrop } from '../src/protocol/reading/drop.ts';
import { readMarkdown } from '../src/protocol/reading/markdown.ts';
import { markdownTask } from '../src/store/intake/paths.ts';
import { INSTANT_CODEX, simple, test } from './support/world.ts';

const read = async (text: string | Buffer) =>
  (readDrop(await markdownTask(await readMarkdown(Buffer.from(text)), '/notes')) as any).tasks[0];
const withFields = (yaml: string) => read(`---\nrepo: shop\n${yaml}\n---\nDo it\n`);

test('front matter keeps what was typed, however the file was saved', async () => {
  const text = `--- \nRepo: ../shop\nbase: 0123456\nmodel: 1.10\nnetwork: no\nmaxRepairs: 2\ngates: true # none\nnot_before: 2027-01-31
env: { A: no, B: 1e3, C: True }\nmetadata: { n: 1, v: 1.10, ok: true }\n---\n\n# Café\n\n---\n![](a%20b.png) ![][r] \`![](no.png)\`
![](https://example.com/x.png) ![](~/.ssh/id_rsa) <img src="c.jpg">
![x](My shot (1).png) ![[w.png|300]] ![[note]]\n\n<div><!-- <img src="no.png"> --><img data-src="no.png"></div>\n\n[r]: img/r.png\n`;
  const task = await read(text);
  expect(task).toEqual({
    repo: '/shop',
    base: '0123456',
    model: '1.10',
    network: false,
    max_repairs: 2,
    gates: ['true'],
    not_before: '2027-01-31',
    env: { A: 'no', B: '1e3', C: 'True' },
    metadata: { n: 1, v: '1.10', ok: true },
    prompt: text.slice(text.indexOf('# Café')).trim(),
    attachments: ['/notes/a b.png', '/notes/img/r.png', '/notes/c.jpg', '/notes/My shot (1).png', '/notes/w.png'],
  });
  const windows = `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  for (const saved of [windows, Buffer.from(windows, 'utf16le'), `\n${text}`]) expect(await read(saved)).toEqual(task);
});

const BOMB = Array.from({ length: 9 }, (_, n) => `  a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join(', ')}]`);

test.for([
  ['commit_message: fix: it', /line 3, column 17: A colon/],
  ['constraints:\n  - It prints: hello', /line 4, column 5: A colon/],
  ['commit_message: Close #12', /line 3, .*# starts a comment/],
  ['gates: ! grep x', /line 3, .*! starts a tag/],
  ['copy: *.env', /line 3, .*\* starts an alias/],
  ['env:\n\tA: b', /line 4, .*A tab/],
  ['repo: other', /line 3, .*Duplicate key "repo"/],
  ['prompt: twice', /Give only one/],
  ['gate: x', /Did you mean "gates"/],
  ['metadata: &a [*a]', /64 levels/],
  [`metadata: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, /64 levels/],
  [`metadata:\n  a0: &a0 x\n${BOMB.join('\n')}`, /Aliases repeat/],
] as const)('bad front matter %# gets its line and cause', async ([yaml, message]) => {
  await expect(withFields(yaml)).rejects.toThrow(message);
});

test('the inbox takes whole Markdown tasks, rejects broken ones, and leaves the rest', async ({ quick }) => {
  const head = `---\nrepo: ${quick.repo()}\ngates: true\nreview: none\n---\n`;
  const inbox = (name: string) => join(quick.home, 'inbox', name);
  const others = { 'notes.md': '# Notes\nrepo: x\n', 'post.md': '---\ntitle: My repo: a tale\n---\nHi' };
  const files = { ...others, 'bad.md': '---\nrepo: x\nbase: a: b\n---\nHi', 'good.md': `${head}run: touch x` };
  for (const [name, text] of Object.entries(files)) quick.write(inbox(name), text);
  const slow = openSync(inbox('slow.md'), 'w');
  writeSync(slow, `${head}run: touch`);
  utimesSync(inbox('slow.md'), 1, 1);
  if (!existsSync('/proc/self')) writeFileSync(slow, ' y');
  expect(await quick.drain()).toContain('notes.md has no front matter that names a repo');
  expect(quick.outcome('good').verdict).toBe('PASS');
  expect(quick.outcome('bad').summary).toMatch(
    /^bad\.md was rejected: Not valid front matter at line 3, column 7: A colon/,
  );
  if (existsSync('/proc/self')) writeSync(slow, ' y');
  closeSync(slow);
  if (existsSync(inbox('slow.md'))) utimesSync(inbox('slow.md'), 1, 1);
  await quick.drain();
  expect(quick.outcome('slow').files_modified).toEqual(['y']);
  expect(readdirSync(inbox('')).toSorted()).toEqual(Object.keys(others));
});

test('add takes a file, text on stdin, and each new item of a checklist', async ({ quick }) => {
  const repo = quick.repo();
  const stored = (id: string) => JSON.parse(readFileSync(join(quick.home, 'state', id, 'task.json'), 'utf8'));
  const spec = quick.write('notes/spec.md', '---\nrepo: ../repo\n---\n# Fix it\n![](a.svg)');
  quick.write('notes/a.svg', '<svg/>');
  const deep = quick.write('deep.md', `${'- '.repeat(6000)}[ ] x`);
  expect((await quick.cli(['add', '--each', deep])).stderr).toContain('There is no checklist');
  expect(stored((await quick.json(['add', spec])).task_id)).toMatchObject({
    task_id: 'spec',
    repo,
    prompt: '# Fix it\n![](a.svg)',
    accepted: { attachments: [{ name: 'a.svg' }] },
  });
  expect(await quick.json(['add', '-'], { input: '[bug] Fix it\n', cwd: repo })).toMatchObject({
    task_id: 'bug-fix-it',
  });
  expect(await quick.cli(['add', 'missing.md'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Cannot read missing.md'),
  });

  const each = async (body: string) => {
    const todo = quick.write('notes/TODO.md', `---\nrepo: ../repo\n---\n${body}`);
    const { stdout, stderr } = await quick.cli(['add', '--each', todo]);
    return {
      prompts: stdout
        .split('\n')
        .filter(Boolean)
        .map((id: string) => stored(id).prompt),
      stderr,
    };
  };
  const examples = '\n```\n- [ ] Code\n```\n<!--\n- [ ] Comment\n-->\n- [x] Done\n  - [ ] Part of it\n';
  const under = '\n\nIn the checklist, this item stands under: ';
  expect(
    (await each(`- [ ] One\n  more\n  - [ ] Step\n# Web\n1. [ ] Test\n# API\n* v2\n\t* [ ] Test\n${examples}`)).prompts,
  ).toEqual(['One\nmore\n- [ ] Step', `Test${under}Web`, `Test${under}API > v2`]);
  const again = await each('- [ ] One\n  edited\n# CLI\n- [ ] Test\n# API\n- v2\n  - [ ] Test\n');
  expect(again.prompts).toEqual([`Test${under}CLI`]);
  expect(again.stderr).toMatch(/^one-\w{6} has changed since it was queued.*\n1 new item, and 2 queued before/);

  const typed = await each('- [] Bare\n- [ ]Tight\n- [\u00A0] Pasted\n- [ ](link)\n- []string is a type\n');
  expect(typed.prompts).toEqual(['Bare', 'Tight', 'Pasted']);

  const counts = [];
  for (const boxes of ['x ', 'x ', ' ', ' xx', ' xx']) {
    counts.push((await each(boxes.replace(/./g, '- [$&] Update\n'))).prompts.length);
  }
  expect(counts).toEqual([1, 0, 0, 1, 0]);
});

test('the drained hook gets the digest once, after integration', async ({ quick }) => {
  const heard = quick.path('heard');
  quick.configure({
    codex_bin: INSTANT_CODEX,
    hooks: { drained: `{ tr -d '\\n'; echo; } >> ${heard}; cp "$INTRAY_FILE" ${heard}.md` },
  });
  const calls = () =>
    readFileSync(heard, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const repo = quick.repo();
  quick.drop('night', [
    simple(repo, { id: 'a' }),
    simple(repo, { id: 'b' }),
    simple(repo, { id: 'ask', require_approval: 'start', prompt: '# See <b>[this](x)' }),
    simple(repo, { id: 'bad', gates: 'test ! -e bad.txt', max_repairs: 0 }),
  ]);
  await quick.drain();
  await quick.drain();
  expect(calls()).toMatchObject([
    {
      needs_you: {
        count: 1,
        tasks: [{ task_id: 'ask', next: expect.arrayContaining([expect.stringMatching(/^intray approve ask/)]) }],
      },
      ready: { count: 2, tasks: [{ stack: { state: 'stacked' } }, { stack: { state: 'stacked' } }] },
      failed: { count: 1, tasks: [{ task_id: 'bad', verdict: 'FAIL' }] },
      totals: { tasks: 4, passed: 2 },
    },
  ]);
  expect(readFileSync(`${heard}.md`, 'utf8')).toContain('- `ask` See \\<b\\>\\[this\\](x) (');
  expect((await quick.cli(['digest'])).stdout).toMatch(
    /2 of 4 tasks passed[^]*Needs you \(1\)[^]*intray land a[^]*Failed \(1\)/,
  );
  expect((await quick.cli(['digest', '--since', '5'])).code).toBe(2);

  await quick.run('c', simple(repo));
  expect(calls()[1]).toMatchObject({
    totals: { tasks: 1 },
    ready: { count: 3 },
    failed: { count: 0 },
    earlier_failures: 1,
  });
});

test('a text attaches an image from outside its folder only if that is named too', async ({ quick }) => {
  const cwd = quick.repo();
  const passport = quick.write('user/passport.png', 'private');
  symlinkSync(passport, join(cwd, 'link.png'));
  symlinkSync(join(cwd, 'README.md'), join(cwd, 'text.png'));
  for (const address of ['~/passport.png', '../user/passport.png', 'link.png', 'text.png']) {
    const markdown = { fields: {}, body: `![](${address.replace('~', quick.env.HOME)})` };
    await expect(markdownTask(markdown, cwd)).rejects.toThrow(`which is not an image in ${cwd}`);
  }
  const input = 'See ![](~/passport.png)';
  expect((await quick.cli(['add', '-'], { input, cwd })).stderr).toContain(`name ${passport} in attachments`);
  await quick.cli(['add', '-', '--id', 'a', '--attach', '../user/passport.png'], { input, cwd });
  expect(quick.read('state', 'a', 'task.json').attachments).toEqual([passport]);
});

test('a task in the inbox waits for the screenshot that follows it', async ({ quick }) => {
  const inbox = (name: string) => join(quick.home, 'inbox', name);
  utimesSync(quick.write(inbox('shot.md'), `---\nrepo: ${quick.repo()}\ngates: true\n---\n![](a b.png)`), 1, 1);
  quick.write(inbox('notes.md'), 'The log names this once the inbox has been swept');
  const agent = quick.agent(['--once']);
  await expect.poll(() => agent.output, { timeout: 30_000 }).toContain('notes.md');
  quick.write(inbox('a b.png'), 'image');
  await agent.done;
  expect(quick.outcome('shot').verdict).toBe('PASS');
  expect(readFileSync(join(quick.home, 'state/shot/attachments/a-b.png'), 'utf8')).toBe('image');
});

test('a paused backend holds the hook back, and the digest names it and folds a resolution in', async ({ quick }) => {
  const [repo, heard] = [quick.repo(), quick.path('heard')];
  const limit = `{"type":"turn.failed","error":{"message":"Quota exceeded"}}`;
  const bin = quick.write(
    'codex.sh',
    `#!/bin/sh
case $INTRAY_TASK_ID in
  limited) [ -e ${heard}.lifted ] || { cat > /dev/null; echo '${limit}'; exit 1; } ;;
  resolve.*) [ "$1" = sandbox ] || { { cat; printf '\\n\\nrun: (echo a; echo b) > x\\n'; } | ${INSTANT_CODEX} "$@"; exit; } ;;
esac
exec ${INSTANT_CODEX} "$@"`,
  );
  quick.configure({ codex_bin: bin, hooks: { drained: `cp "$INTRAY_FILE" ${heard}` } });
  quick.drop(
    'night',
    ['a', 'b'].map((id) => simple(repo, { id, prompt: `Ask @me at https://www.x.test\nrun: echo ${id} > x` })),
  );
  await quick.drain();
  expect(readFileSync(heard, 'utf8')).toContain('Ask \\@\u2060me at https:\u2060//www\u2060.x.test');
  expect(await quick.json(['digest'])).toMatchObject({
    ready: {
      tasks: expect.arrayContaining([
        expect.objectContaining({
          stack: expect.objectContaining({ state: 'stacked', resolution: expect.any(String) }),
        }),
      ]),
    },
    finished: { count: 0 },
  });

  rmSync(heard);
  quick.drop('rejected', { repo });
  await quick.run('limited', simple(repo));
  expect(existsSync(heard)).toBe(false);
  expect((await quick.cli(['digest'])).stdout).toMatch(/1 queued\.\nThe backend codex is paused \(\w+\) until /);
  quick.write(`${heard}.lifted`, '');
  await quick.cli(['resume']);
  await quick.drain();
  expect(readFileSync(heard, 'utf8')).toContain('1 of 2 tasks passed');
});
