import type { Output } from '../ecosystem.ts';
import { failures, type Format, summary } from '../formats.ts';

const tsc = failures(/^(?:(\S.*?)(?:\(\d+,\d+\):|:\d+:\d+ -) )?error (TS\d+: .*)/);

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

export const output: Output = {
  formats: [
    tsc,
    eslint,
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
  ],
  // pnpm, Turborepo and Bun.
  packagePrefix: /^[\w@./-]+[ :](?:test|build|lint|typecheck|type-check|tsc)(?::[\w-]+)*: ?/,
  missingTool: /\bspawn(Sync)? [^\s/]+ ENOENT$/,
  noNetwork:
    /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|Proxy response \(403\)|Failed to fetch .* from Google Fonts|issue establishing a connection while requesting/,
  noise:
    /^\s*(at .*(node:|node_modules\/)|\S* ?\(?node:internal|duration_ms|type: 'test'|failureType|[✔✓√▶] |ok \d+ |# Subtest: |\(pass\) )/,
  failureHeading: /^✖ (.+) \([\d.]+ms\)$/,
  failureFile: /^(?: +location: '|test at )(.+):\d+:\d+'?$/,
  detailsStart: /^✖ failing tests:$/,
};
