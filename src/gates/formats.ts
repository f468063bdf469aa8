import type { Tally } from '../protocol/evidence.ts';

export interface Sink {
  /** Names a failing test or a diagnostic, in words that stay the same from run to run and when lines move. */
  failure(id: string): void;
  count(tally: Partial<Tally>): void;
}

/** Reads one tool's output a line at a time. Every format sees every line, since a gate may run several tools. */
type Format = (sink: Sink) => (line: string) => void;

const numberOf = (line: string, word: string): number =>
  Number(new RegExp(`(\\d+) (?:${word})\\b`).exec(line)?.[1] ?? 0);

function failures(pattern: RegExp): Format {
  return (sink) => (line) => {
    const match = pattern.exec(line);
    if (match) sink.failure(match.slice(1).filter(Boolean).join(' '));
  };
}

function summary(pattern: RegExp, words: Record<keyof Tally, string[]>): Format {
  return (sink) => (line) => {
    if (!pattern.test(line)) return;
    const sum = (key: keyof Tally): number => words[key].reduce((total, word) => total + numberOf(line, word), 0);
    sink.count({ passed: sum('passed'), failed: sum('failed'), skipped: sum('skipped') });
  };
}

const tsc = failures(/^(?:(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) )?error (TS\d+: .*)/);
const mypy = failures(/^(\S+\.pyi?):\d+(?::\d+)?: error: (.*)/);

const eslint: Format = (sink) => {
  let file = '';
  return (line) => {
    const problem = /^\s+\d+:\d+\s+error\s+(.*)/.exec(line)?.[1];
    if (problem) sink.failure(`${file} ${problem.replace(/\s+/g, ' ')}`);
    else if (/^\S.*\.\w+$/.test(line)) file = line;
    else if (line.startsWith('ESLint found too many warnings')) sink.failure(line);
    const warnings = /^✖ \d+ problems? \(0 errors, (\d+) warnings?\)/.exec(line)?.[1];
    if (warnings) sink.failure(`${warnings} warnings`);
  };
};

/** rustc and Ruff give the message, then the place on a line of its own. */
const arrowed: Format = (sink) => {
  let message = '';
  return (line) => {
    const file = /^\s*--> (.+?):\d+:\d+/.exec(line)?.[1];
    if (file && message) sink.failure(`${file} ${message}`);
    message = /^(error(\[\w+\])?:|[A-Z]+\d+ |invalid-syntax:)/.test(line) ? line : '';
  };
};

const nodeTest: Format = (sink) => {
  const parents: string[] = [];
  let isRecap = false;
  return (line) => {
    const [, indent = '', kind, name = ''] =
      /^( *)(# Subtest:|not ok \d+ -|▶|✖) (.*?)(?: \([\d.]+ms\))?$/.exec(line) ?? [];
    const depth = indent.length / (kind === '▶' || kind === '✖' ? 2 : 4);
    // The spec reporter lists its failures a second time at the end.
    if (line === '✖ failing tests:') isRecap = true;
    else if (/^(> |ℹ tests )/.test(line)) isRecap = false;
    else if (kind === '# Subtest:' || kind === '▶') parents.splice(depth, Infinity, name);
    else if (kind && !isRecap && !/ # (TODO|SKIP)/.test(name) && (kind !== '✖' || line.endsWith('ms)'))) {
      sink.failure([...parents.slice(0, depth), name].join(' > '));
    }

    const [, word, count] = /^[#ℹ] (pass|fail|cancelled|skipped|todo) +(\d+)$/.exec(line) ?? [];
    if (word) {
      sink.count({
        [word === 'pass' ? 'passed' : word === 'fail' || word === 'cancelled' ? 'failed' : 'skipped']: Number(count),
      });
    }
  };
};

const vitest = failures(
  /^ FAIL {2}(.+?)(?: \[ .* \])?$|^(Vitest caught \d+ unhandled errors?)|^(ERROR: Coverage for \w+ .*)/,
);

const jest: Format = (sink) => {
  let file = '';
  let isRecap = false;
  return (line) => {
    file = /^FAIL (\S.*?)(?: \([\d.]+ m?s\))?$/.exec(line)?.[1] ?? file;
    if (line === 'Summary of all failing tests' || line.startsWith('Tests:')) isRecap = !line.startsWith('Tests:');
    const name = /^ {2}● (?!Console$)(.+)/.exec(line)?.[1];
    if (name && !isRecap) sink.failure(`${file} ${name}`);
  };
};

const mocha: Format = (sink) => {
  let isListing = false;
  let title: string[] | undefined;
  return (line) => {
    const [, count, word] = /^ {2}(\d+) (passing|failing|pending)\b/.exec(line) ?? [];
    if (word) {
      sink.count({ [word === 'passing' ? 'passed' : word === 'failing' ? 'failed' : 'skipped']: Number(count) });
      isListing = word === 'failing';
    }
    // A failure's title runs over several lines, and ends in a colon.
    const first = isListing ? /^ {2}\d+\) (.*)/.exec(line)?.[1] : undefined;
    if (first === undefined) title?.push(line.trim());
    else title = [first];
    if (!title || (!line.endsWith(':') && title.length < 20)) return;
    sink.failure(title.join(' > ').replace(/:$/, ''));
    title = undefined;
  };
};

const bun: Format = (sink) => {
  let isRecap = false;
  return (line) => {
    // After a long run, Bun lists its failures a second time.
    if (/^\d+ tests? failed:$|^Ran \d+ tests? /.test(line)) isRecap = line.endsWith('failed:');
    if (!isRecap) failures(/^\(fail\) (.+?)(?: \[[\d.]+ms\])?$/)(sink)(line);
  };
};

const pytest = failures(/^(?:FAILED|ERROR) (\S+\.py(?:::[^\s[]+(?:\[.*?\](?= - |$))?)?)/);

const unittest: Format = (sink) => {
  let ran = 0;
  return (line) => {
    failures(/^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\w+ \(.*)/)(sink)(line);
    ran = Number(/^Ran (\d+) tests? in /.exec(line)?.[1] ?? ran);
    if (ran === 0 || !/^(OK|FAILED)( \(.*\))?$/.test(line)) return;
    const of = (key: string): number => Number(new RegExp(`(?:\\(|, )${key}=(\\d+)`).exec(line)?.[1] ?? 0);
    const [failed, skipped] = [of('failures') + of('errors'), of('skipped') + of('expected failures')];
    sink.count({ passed: ran - failed - skipped, failed, skipped });
    ran = 0;
  };
};

const go: Format = (sink) => {
  let hasNamedFailure = false;
  return (line) => {
    const [, result, name = ''] = /^\s*--- (PASS|FAIL|SKIP): (\S+)/.exec(line) ?? [];
    if (result) sink.count({ [result === 'PASS' ? 'passed' : result === 'FAIL' ? 'failed' : 'skipped']: 1 });
    if (result === 'FAIL') sink.failure(name);
    // A package that fails with no failing test did not build, or crashed.
    const failedPackage = /^FAIL\t(\S+)/.exec(line)?.[1];
    if (failedPackage && !hasNamedFailure) sink.failure(failedPackage);
    hasNamedFailure = !failedPackage && (hasNamedFailure || result === 'FAIL');
    failures(/^(\S+\.go):\d+:\d+: (.*)/)(sink)(line);
  };
};

export const FORMATS: readonly Format[] = [
  tsc,
  mypy,
  eslint,
  arrowed,
  failures(/^(\S+\.py):\d+:\d+: ([A-Z]+\d+ .*)/), // Ruff's and flake8's one-line form
  nodeTest,
  vitest,
  jest,
  summary(/^\s*Tests:? +\d+ (passed|failed|skipped|todo)/, {
    passed: ['passed'],
    failed: ['failed'],
    skipped: ['skipped', 'todo', 'expected fail'],
  }),
  mocha,
  bun,
  summary(/^ \d+ (pass|fail|skip|todo)$/, { passed: ['pass'], failed: ['fail'], skipped: ['skip', 'todo'] }),
  pytest,
  summary(/^(=+ )?\d+ (passed|failed|skipped|deselected|xfailed|errors?)\b.* in [\d.]+s/, {
    passed: ['passed', 'xpassed'],
    failed: ['failed', 'errors?'],
    skipped: ['skipped', 'xfailed', 'deselected'],
  }),
  unittest,
  go,
  failures(/^test (.+?)(?: \(line \d+\))? \.\.\. FAILED$/), // cargo test
  summary(/^test result: /, { passed: ['passed'], failed: ['failed'], skipped: ['ignored', 'filtered out'] }),
];
