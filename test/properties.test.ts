import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Plan, Result, Review } from '../src/protocol/answers.ts';
import { Config } from '../src/protocol/config.ts';
import { caseless, foldersFor, numbered, safeName, seriesOf } from '../src/protocol/names.ts';
import { readDrop } from '../src/protocol/reading/drop.ts';
import { readJsonc } from '../src/protocol/reading/jsonc.ts';
import { settingsOf } from '../src/protocol/settings.ts';
import { State } from '../src/protocol/state.ts';
import { initialState } from '../src/store/tasks/records.ts';
import { Fault } from '../src/system/errors.ts';
import { next } from '../src/task/next.ts';
import { refusalOf } from '../src/task/replies.ts';

fc.configureGlobal({ seed: 20270102, numRuns: 300 });
const anyName = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 200 }),
  fc.string({ unit: fc.constantFrom('a', 'A', '.', '/', '-', '_', '+', '~', ' ', '.lock', 'é', 'ß', '@{') }),
);

test('any id has a folder that is one safe path part and a valid branch', () => {
  fc.assert(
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

test('two ids never have the same last folder, in any letter case', () => {
  fc.assert(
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

test('a task reads the same however it is encoded and its keys are spelt', () => {
  const spellings = [
    (key) => key.toUpperCase(),
    (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()),
    (key) => key.replaceAll('_', '-'),
  ];
  fc.assert(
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

test('no part of a task file reads as a task, and no bytes give anything but a fault', () => {
  const read = (bytes) => () => readDrop(readJsonc(bytes));
  fc.assert(
    fc.property(anyTask, fc.nat(), (task, cut) => {
      const bytes = Buffer.from(JSON.stringify(task));
      expect(read(bytes.subarray(0, cut % bytes.length))).toThrow(expect.objectContaining({ code: 'unreadable' }));
    }),
  );
  fc.assert(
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

test('whatever happens to a task, it stops, keeps to its budget, and passes only on evidence about its last commit', () => {
  const options = fc.record({
    max_repairs: fc.nat(3),
    plan: fc.constantFrom('none', 'codex', 'lead'),
    review: fc.constantFrom('none', 'codex', 'lead'),
    require_approval: fc.subarray(['start', 'result']),
    scope: fc.constant({ deny: ['secret'] }),
  });
  let passes = 0;
  fc.assert(
    fc.property(options, fc.infiniteStream(fc.noBias(fc.nat(999))), (given: any, dice) => {
      const roll = (...choices) => choices[dice.next().value % choices.length];
      const settingsFor = (of) =>
        settingsOf({ repo: '/r', ...given }, { ...Config.parse({}), workspaces_dir: '/w' }, of);
      // What really happened, kept apart from the state.
      const truth: any = { commit: null, green: null, passed: null, approved: null };
      let state = initialState('t', '2027-01-01T00:00:00.000Z');
      const apply = (event) => (state = State.parse(next(state, event, settingsFor, state.updated_at)));
      const review = () => {
        const [verdict, status] = [
          roll('PASS', 'PASS', 'PASS', 'FAIL', 'NEEDS_HUMAN'),
          roll('PASS', 'PASS', 'PASS', 'UNCLEAR'),
        ];
        truth.offered = verdict === 'PASS' && status === 'PASS' ? truth.commit : null;
        return Review.parse({ verdict, criteria: [{ id: 'AC1', status }] });
      };

      for (let replies = 0, steps = 0; replies < 8;) {
        expect(++steps).toBeLessThan(600);
        if (state.state === 'pending' || (state.state === 'running' && roll(...Array(15).fill(false), true))) {
          apply({ type: 'started', owner: { pid: 1, host: 'h' } });
        } else if (state.state !== 'running') {
          const action = roll('approve', 'approve', 'answer', 'plan', 'review', 'review', 'retry', 'cancel');
          const reply: any = {
            reply_to: 't',
            action,
            request_id: state.request?.id,
            text: action === 'answer' ? 'x' : undefined,
            plan: Plan.parse({}),
            review: review(),
          };
          replies++;
          if (refusalOf(state, reply, settingsFor(state))) continue;
          if (action === 'review') truth.passed = truth.offered;
          if (action === 'approve' && state.request.subject === 'result') truth.approved = truth.commit;
          apply({ type: 'replied', key: String(replies), reply, unseen: [] });
        } else if (state.phase === 'report') apply({ type: 'reported' });
        else if (roll(...Array(20).fill(false), true)) {
          apply(
            roll(
              { type: 'interrupted', waitingFor: 'x' },
              { type: 'stopped', reason: { code: 'timed_out', message: 'x' } },
            ),
          );
        } else if (state.phase === 'prepare') {
          apply({
            type: 'prepared',
            base: {
              commit: 'base',
              trusted: 'base',
              branch: null,
              in_place: false,
              dependencies: [],
              project: {},
              detected_gates: [],
            },
          });
        } else if (state.phase === 'plan') {
          apply({ type: 'planned', plan: { ...Plan.parse({ questions: roll([], [], ['?']) }), by: 'codex' } });
        } else if (state.phase === 'execute') {
          state = { ...state, attempt_began_at: state.attempt_began_at ?? truth.commit ?? 'base' };
          if (roll(true, true, false)) {
            Object.assign(truth, { commit: `c${steps}`, files: roll(['a'], ['a'], ['a'], ['secret'], []) });
            apply({
              type: 'committed',
              commit: truth.commit,
              change: { files: truth.files, diffstat: { files: 1, insertions: 1, deletions: 0 }, findings: [] },
            });
          }
          if (roll(false, false, false, true)) continue;
          truth.status = roll('DONE', 'DONE', 'DONE', 'DONE', 'PARTIAL', 'BLOCKED', 'NEEDS_HUMAN');
          apply({
            type: 'executed',
            result: Result.parse({ status: truth.status }),
            output: null,
            outputProblem: null,
          });
        } else if (state.phase === 'gates') {
          const passed = roll(true, true, false);
          truth.green = passed ? truth.commit : null;
          const result = {
            name: 'test',
            command: 't',
            passed,
            exit_code: 0,
            timed_out: false,
            duration_ms: 0,
            output: '',
            log: '',
            tests: null,
            flaky: false,
            baseline: null,
          };
          apply({
            type: 'gated',
            change: state.change,
            gates: {
              overall: passed ? 'PASS' : 'FAIL',
              failed_gate: null,
              results: [result],
              findings: [],
              not_verified: [],
            },
          });
        } else {
          const given = review();
          truth.passed = truth.offered;
          apply({ type: 'reviewed', review: { ...given, by: 'codex', unseen: [] } });
        }

        expect(state.repairs.length).toBeLessThanOrEqual(given.max_repairs);
        if (state.verdict !== 'PASS') continue;
        passes++;
        expect([truth.files, truth.status, truth.green]).toEqual([['a'], 'DONE', truth.commit]);
        if (given.review !== 'none') expect(truth.passed).toBe(truth.commit);
        if (given.require_approval.includes('result')) expect(truth.approved).toBe(truth.commit);
      }
    }),
    { numRuns: 1000 },
  );
  expect(passes).toBeGreaterThan(100);
});
