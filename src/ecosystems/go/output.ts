import type { Output } from '../ecosystem.ts';
import { failures, type Format } from '../formats.ts';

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

export const output: Output = {
  formats: [go],
  missingTool: /executable file not found in \$PATH/,
  noNetwork: /dial tcp: lookup /,
  assertion: /^panic: |^\s+[\w./-]+_test\.go:\d+: /,
  noise: /^\s*--- PASS: /,
  testHeading: /^=== RUN +(\S+)$/,
};
