import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { caseless, foldersFor, numbered, safeName, seriesOf } from '../src/protocol/names.ts';
import { readDrop } from '../src/protocol/reading/drop.ts';
import { readJsonc } from '../src/protocol/reading/jsonc.ts';
import { Fault } from '../src/system/errors.ts';

fc.configureGlobal({ seed: 20270102, numRuns: 300 });
const anyName = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 200 }),
  fc.string({ unit: fc.constantFrom('a', 'A', '.', '/', '-', '_', '+', '~', ' ', '.lock', 'é', 'ß', '@{') }),
);

test('any id has a folder that is one safe path part and a valid branch', async () => {
  await fc.assert(
    fc.property(anyName, (id) => {
      for (const folder of foldersFor(id)) {
        expect(folder).toMatch(/^[^._/~-][^/~\0]*$/u);
        expect(Buffer.byteLength(folder)).toBeLessThan(120);
      }
      execFileSync('git', ['check-ref-format', `refs/heads/intray/${foldersFor(id)[0]}`]);
      expect(safeName(safeName(id))).toBe(safeName(id));
      expect(foldersFor(numbered(seriesOf(id), 12))[0]).toBe(numbered(seriesOf(id), 12));
    }),
  );
});

test('two ids never have the same last folder, in any letter case', async () => {
  await fc.assert(
    fc.property(
      anyName,
      anyName,
      (a, b) => a === b || caseless(foldersFor(a).at(-1)) !== caseless(foldersFor(b).at(-1)),
    ),
  );
});

const anyTask = fc.record(
  {
    prompt: fc.string({ unit: 'grapheme' }).map((text) => `x${text}`),
    repo: fc.constant('/r'),
    max_repairs: fc.nat(9),
    gates: fc.array(fc.constantFrom('a', 'b // c'), { minLength: 1 }),
    non_goals: fc.constant(['x']),
    metadata: fc
      .jsonValue({ maxDepth: 3 })
      .filter((value) => value !== null && !/\d{16}|e\+/.test(JSON.stringify(value))),
  },
  { requiredKeys: ['prompt', 'repo'] },
);

test('a task reads the same however it is encoded and its keys are spelt', async () => {
  const spellings = [
    (key) => key.toUpperCase(),
    (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    (key) => key.replaceAll('_', '-'),
  ];
  await fc.assert(
    fc.property(
      anyTask,
      fc.constantFrom(...spellings),
      fc.constantFrom<BufferEncoding>('utf8', 'utf16le'),
      (task, spell, encoding) => {
        const members = Object.entries(task).map(
          ([key, value]) =>
            `"${spell(key)}": ${JSON.stringify(key === 'max_repairs' ? `${value as number}` : value)}, // why\r\n`,
        );
        const read: any = readDrop(readJsonc(Buffer.from(`\ufeff{${members.join('')}}`, encoding)));
        expect(JSON.parse(JSON.stringify(read.tasks))).toEqual([JSON.parse(JSON.stringify(task))]);
      },
    ),
  );
});

test('no part of a task file reads as a task, and no bytes give anything but a fault', async () => {
  const read = (bytes) => () => readDrop(readJsonc(bytes));
  await fc.assert(
    fc.property(anyTask, fc.nat(), (task, cut) => {
      const bytes = Buffer.from(JSON.stringify(task));
      expect(read(bytes.subarray(0, cut % bytes.length))).toThrow(expect.objectContaining({ code: 'unreadable' }));
    }),
  );
  await fc.assert(
    fc.property(
      fc.oneof(
        fc.uint8Array(),
        fc.json().map((text) => Buffer.from(text)),
      ),
      (bytes) => {
        expect(read(bytes)).toThrow(Fault);
      },
    ),
  );
});
