import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readLog } from '../src/client/story/logs.ts';
import { readStory } from '../src/client/story/story.ts';
import { findHome } from '../src/store/home.ts';
import { simple, test } from './support/world.ts';

test('the story tells once what a crash repeated, and tells what it can of an older history', async ({ quick }) => {
  await quick.run('t', simple(quick.repo(), { gates: 'test ! -e t.txt', max_repairs: 1 }));
  await quick.cli(['retry', 't', '--text', 'Try harder', '--set', 'gates=["true"]']);
  await quick.drain();
  const history = quick.history('t');
  const tell = (lines) => {
    fs.writeFileSync(join(quick.home, 'state/t/history.jsonl'), lines.map((it) => `${JSON.stringify(it)}\n`).join(''));
    const { entries, earlier_notes } = readStory(findHome(quick.home), 't');
    return [...entries.slice(1).map((it: any) => it.ended ?? it.verdict ?? it.reply?.text ?? it.kind), earlier_notes];
  };
  const whole = [
    'Sent back for repair: gates failed',
    'Stopped: gates failed',
    'FAIL',
    'Try harder',
    'Passed',
    'PASS',
    [],
  ];
  expect(tell(history)).toEqual(whole);
  const unapplied = { ...history.at(-1), event: 'replied', reply: { key: 'lost', action: 'retry', text: 'Never' } };
  expect(tell([...history.flatMap((line) => [line, line]), unapplied])).toEqual(whole);
  expect(tell(history.map((line) => ({ ...line, reply: undefined, reason: undefined, repair: undefined })))).toEqual([
    'Sent back after the gates',
    'Stopped',
    'FAIL',
    'reply',
    'Passed',
    'PASS',
    ['Try harder'],
  ]);
});

test('an event too long to read hides no later one, and only logs can be read', async ({ quick }) => {
  await quick.run('t', simple(quick.repo()));
  const home = findHome(quick.home);
  const events = [
    { type: 'item.completed', item: { type: 'command_execution', command: 'a', aggregated_output: 'x'.repeat(9e6) } },
    { type: 'item.started', item: { type: 'command_execution', command: 'b' } },
  ];
  const name = 'attempt-0/events.jsonl';
  fs.writeFileSync(join(quick.home, 'state/t', name), events.map((it) => `${JSON.stringify(it)}\n`).join(''));
  const first = readLog(home, 't', name, 0);
  expect([first.hasMore, readLog(home, 't', name, first.next).pieces]).toEqual([
    true,
    [{ kind: 'command', text: '$ b\n' }],
  ]);
  expect(() => readLog(home, 't', 'attempt-0/../task.json', 0)).toThrow('has no log');
});
