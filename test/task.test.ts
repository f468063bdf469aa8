import fs from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Plan, Result, Review } from '../src/protocol/answers.ts';
import { Config } from '../src/protocol/config.ts';
import { jsonSchemaNamed } from '../src/protocol/json-schema.ts';
import { REASONS } from '../src/protocol/reasons.ts';
import { settingsAt } from '../src/protocol/settings.ts';
import { State } from '../src/protocol/state.ts';
import { initialState } from '../src/store/tasks/records.ts';
import { criteriaToJudge } from '../src/task/contract.ts';
import { next } from '../src/task/next.ts';
import { refusalOf } from '../src/task/replies.ts';
import { PROJECT } from './support/world.ts';

const AT = '2027-01-01T00:00:00.000Z';
const CONFIG = { ...Config.parse({}), workspaces_dir: '/w' };
const BASE = {
  commit: 'base',
  trusted: 'base',
  branch: null,
  in_place: false,
  dependencies: [],
  project: {},
  detected_gates: [],
};

const finding = (kind) => ({ kind, file: 'a', line: 1, message: kind });

/** A run of one gate that is `green`, `red`, or red only as it is on the base. */
function verification(colour, findings) {
  const passed = colour === 'green';
  const isOld = colour === 'as on the base';
  const baseline = {
    passed: !isOld,
    only_preexisting: isOld,
    new: isOld ? [] : ['t'],
    preexisting: isOld ? ['t'] : [],
    fixed: [],
  };
  const run = {
    exit_code: passed ? 0 : 1,
    timed_out: false,
    duration_ms: 0,
    output: '',
    log: '',
    tests: null,
    flaky: false,
  };
  const results = [{ name: 'test', command: 't', passed, ...run, baseline: passed ? null : baseline }];
  return {
    overall: passed ? 'PASS' : 'FAIL',
    failed_gate: passed ? null : 'test',
    results,
    findings,
    not_verified: [],
  };
}

/** Plays the agent, the models and the lead by the dice. It changes the state only through events, and keeps the truth apart. */
class Play {
  state: any = initialState('t', AT);
  /** What really happened. Each judgement is the commit that it was about. */
  truth: any = { commit: null, approved: {} };
  #serial = 0;

  constructor(
    readonly options,
    readonly roll,
  ) {}

  settingsFor = (state) => settingsAt({ repo: '/r', ...this.options }, CONFIG, state);

  apply(event) {
    this.state = State.parse(next(this.state, event, this.settingsFor, AT));
  }

  oneIn(count) {
    return this.roll(true, ...Array(count - 1).fill(false));
  }

  step() {
    const { state, phase } = this.state;
    if (state === 'pending' || (state === 'running' && this.oneIn(16))) {
      this.apply({ type: 'started', owner: { pid: 1, host: 'h' } });
    } else if (state !== 'running') this.reply();
    else if (this.state.verdict === 'PASS' && this.oneIn(10)) this.commit(false);
    else if (phase === 'report') this.apply({ type: 'reported' });
    else if (this.oneIn(30)) this.apply({ type: 'interrupted', waitingFor: 'x' });
    else if (this.oneIn(25)) this.apply({ type: 'stopped', reason: { code: 'timed_out', message: 'x' } });
    else if (this.oneIn(20)) this.hearLate();
    else this[phase]();
  }

  prepare() {
    this.apply({ type: 'base_pinned', base: BASE });
    this.apply({ type: 'prepared' });
  }

  plan() {
    this.apply({ type: 'planned', plan: { ...Plan.parse({ questions: this.roll([], [], ['?']) }), by: 'codex' } });
  }

  execute() {
    this.apply({ type: 'attempt_begun', backend: 'codex' });
    if (!this.oneIn(3)) {
      this.truth.files = this.roll(['a'], ['a'], ['a'], ['a'], ['secret'], []);
      this.truth.kind = this.roll(null, null, null, null, 'test_removed', 'assertion_edited', 'secret');
      this.commit(false);
    }
    if (this.oneIn(4)) return;
    this.truth.status = this.roll('DONE', 'DONE', 'DONE', 'DONE', 'DONE', 'PARTIAL', 'BLOCKED', 'NEEDS_HUMAN');
    this.truth.form = this.roll('missing', ...Array(9).fill('given'));
    this.apply({
      type: 'executed',
      resultForm: this.truth.form,
      result: Result.parse({ status: this.truth.status }),
      output: null,
      outputProblem: null,
    });
  }

  commit(isLockfileUpdate) {
    const { files, kind } = this.truth;
    const change = {
      files,
      diffstat: { files: 1, insertions: 1, deletions: 0 },
      findings: kind ? [finding(kind)] : [],
    };
    this.apply({ type: 'committed', commit: (this.truth.commit = `c${++this.#serial}`), change, isLockfileUpdate });
  }

  gates() {
    if (this.oneIn(10)) this.commit(true);
    const [colour, lostTests] = [this.roll('green', 'green', 'green', 'red', 'as on the base'), this.oneIn(8)];
    Object.assign(this.truth, { gated: this.truth.commit, colour, lostTests });
    this.apply({
      type: 'gated',
      commit: this.truth.commit,
      gates: verification(colour, lostTests ? [finding('tests_not_run')] : []),
    });
  }

  review() {
    this.apply({
      type: 'reviewed',
      commit: this.truth.commit,
      review: { ...this.judge(this.anyReview(), 'codex'), by: 'codex', unseen: [] },
    });
  }

  /** A favourable word about another commit, as from a worker that was given up on. */
  hearLate() {
    const review = {
      ...Review.parse({ verdict: 'PASS', criteria: [{ id: 'AC1', status: 'PASS' }] }),
      by: 'codex',
      unseen: [],
    };
    this.apply(
      this.roll(
        { type: 'gated', commit: 'other', gates: verification('green', []) },
        { type: 'reviewed', commit: 'other', review },
      ),
    );
  }

  anyReview() {
    const status = this.roll('PASS', 'PASS', 'PASS', 'UNCLEAR');
    const doubts = criteriaToJudge(this.settingsFor(this.state), this.state)
      .slice(1)
      .filter(() => !this.oneIn(6))
      .map(({ id }) => ({ id, status: this.roll('PASS', 'PASS', 'PASS', 'FAIL') }));
    return Review.parse({
      verdict: this.roll('PASS', 'PASS', 'PASS', 'FAIL', 'NEEDS_HUMAN'),
      criteria: [{ id: 'AC1', status }, ...doubts],
    });
  }

  judge(review, by) {
    const isFavourable = review.verdict === 'PASS' && review.criteria.every(({ status }) => status === 'PASS');
    this.truth.reviewed = isFavourable ? this.truth.commit : null;
    this.truth.doubtJudged = by === 'lead' || review.criteria.length > 1;
    return review;
  }

  reply() {
    const action = this.roll('approve', 'approve', 'answer', 'plan', 'review', 'review', 'retry', 'cancel');
    const { request } = this.state;
    const options = this.oneIn(6) ? { gates: ['other'] } : undefined;
    const text = action === 'answer' ? 'x' : undefined;
    const reply: any = {
      reply_to: 't',
      action,
      request_id: request?.id,
      text,
      options,
      plan: Plan.parse({}),
      review: this.anyReview(),
    };
    this.truth.replies = (this.truth.replies ?? 0) + 1;
    if (refusalOf(this.state, reply, this.settingsFor(this.state))) return;
    if (options) Object.assign(this.truth, { gated: null, reviewed: null });
    if (action === 'review') this.judge(reply.review, 'lead');
    if (action === 'approve') this.truth.approved[request.subject] = this.truth.commit;
    this.apply({ type: 'replied', key: String(++this.#serial), reply, unseen: [] });
  }
}

test('whatever happens to a task, it stops, keeps to its budget, and passes only on evidence about its last commit', async () => {
  const anyOptions = fc.record({
    max_repairs: fc.nat(3),
    plan: fc.constantFrom('none', 'codex', 'lead'),
    review: fc.constantFrom('none', 'auto', 'codex', 'lead'),
    require_approval: fc.subarray(['start', 'result']),
    allow: fc.subarray(['check_changes', 'preexisting_failures']),
    scope: fc.constant({ deny: ['secret'] }),
  });
  const passes = { plain: 0, weakened: 0, redOnBase: 0, suspect: 0, secret: 0 };
  const property = fc.property(
    anyOptions,
    fc.iterator(fc.noBias(fc.nat(9999)), { minLength: Infinity }),
    (options: any, dice) => {
      const play = new Play(options, (...choices) => choices[dice.next().value % choices.length]);
      const { truth } = play;
      for (let steps = 0; (truth.replies ?? 0) < 8; steps++) {
        expect(steps).toBeLessThan(600);
        play.step();
        expect(play.state.executor.repairs.length).toBeLessThanOrEqual(options.max_repairs);
        if (play.state.verdict !== 'PASS') continue;

        const [weakened, redOnBase] = [
          truth.kind === 'test_removed' || truth.lostTests,
          truth.colour === 'as on the base',
        ];
        const suspect = truth.kind === 'assertion_edited' && options.review !== 'none';
        expect([truth.files, truth.status, truth.form, truth.gated]).toEqual([['a'], 'DONE', 'given', truth.commit]);
        expect(truth.colour).toBe(redOnBase && options.allow.includes('preexisting_failures') ? truth.colour : 'green');
        if (weakened && !options.allow.includes('check_changes')) {
          expect(truth.approved.check_changes).toBe(truth.commit);
        }
        if (options.review !== 'none') expect(truth.reviewed).toBe(truth.commit);
        if (suspect) expect(truth.doubtJudged).toBe(true);
        if (truth.kind === 'secret') expect(truth.approved.content).toBe(truth.commit);
        if (options.require_approval.includes('result')) expect(truth.approved.result).toBe(truth.commit);
        for (const [name, holds] of Object.entries({
          plain: true,
          weakened,
          redOnBase,
          suspect,
          secret: truth.kind === 'secret',
        })) {
          if (holds) passes[name]++;
        }
      }
    },
  );
  await fc.assert(property, { seed: 20270102, numRuns: 1500 });
  expect(Math.min(...Object.values(passes))).toBeGreaterThan(20);
});

test('a state that cannot occur does not parse, by the code or by the published schema', () => {
  const done = {
    ...initialState('t', AT),
    checksum: '',
    state: 'done',
    phase: 'report',
    verdict: 'PASS',
    finished_at: AT,
  };
  const impossible = [
    { ...done, phase: 'execute', verdict: 'FAIL' },
    { ...done, finished_at: null },
    { ...done, state: 'error', verdict: 'FAIL' },
    { ...done, state: 'error', verdict: 'BLOCKED', reason: { code: 'made_up', message: '' } },
    { ...done, state: 'running', finished_at: null },
    { ...done, state: 'waiting', phase: 'review', verdict: null, finished_at: null },
  ];
  const fitsSchema = new Ajv2020().compile(jsonSchemaNamed('state'));
  for (const fits of [fitsSchema, (state) => State.safeParse(state).success]) {
    expect([done, ...impossible].map((state) => fits(state))).toEqual([true, ...impossible.map(() => false)]);
  }
});

test('the manual lists every reason under its verdict', () => {
  const table = fs.readFileSync(join(PROJECT, 'docs/failures.md'), 'utf8').split('## Reasons')[1];
  const listed = {};
  let verdict = '';
  for (const [, first, codes] of table.matchAll(/^\| (\w*) ?\| (`.*?) \|/gm)) {
    verdict = first || verdict;
    for (const code of codes.match(/\w+/g)) listed[code] = verdict;
  }
  const verdicts = Object.entries(REASONS).flatMap(([code, reason]) =>
    reason.verdict ? [[code, reason.verdict]] : [],
  );
  expect(listed).toEqual(Object.fromEntries(verdicts));
});
