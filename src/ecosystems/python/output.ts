import type { Output } from '../ecosystem.ts';
import { failures, type Format, messageThenPlace, summary } from '../formats.ts';

const mypy = failures(/^(\S+\.pyi?):\d+(?::\d+)?: error: (.*)/);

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

export const output: Output = {
  formats: [
    mypy,
    messageThenPlace(/^([A-Z]+\d+ |invalid-syntax:)/), // Ruff
    failures(/^(\S+\.py):\d+:\d+: ([A-Z]+\d+ .*)/), // Ruff's and flake8's one-line form
    pytest,
    summary(/^(=+ )?\d+ (passed|failed|skipped|deselected|xfailed|errors?)\b.* in [\d.]+s/, {
      passed: ['passed', 'xpassed'],
      failed: ['failed', 'errors?'],
      skipped: ['skipped', 'xfailed', 'deselected'],
    }),
    unittest,
  ],
  missingTool: /No module named (pytest|mypy|ruff)$|command '[^/]+' failed: No such file or directory/,
  noNetwork: /Tunnel connection failed: 403/,
  assertion: /^[E>] {2,}\S/,
  noise: / (PASSED( +\[ *\d+%\])?|\.\.\. ok)$/,
  failureHeading: /^_{3,} (.+) _{3,}$/,
};
