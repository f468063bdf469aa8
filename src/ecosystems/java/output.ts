import type { Output } from '../ecosystem.ts';
import { failures, type Format } from '../formats.ts';

/** Each module ends with its totals. The line for one class has a time as well. */
const surefire: Format = (sink) => (line) => {
  const totals = /^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$/;
  const [ran, failed = 0, errors = 0, skipped = 0] = totals.exec(line)?.slice(1).map(Number) ?? [];
  if (ran !== undefined) sink.count({ passed: ran - failed - errors - skipped, failed: failed + errors, skipped });
};

/** Maven prints each error twice: as it compiles, and again in its summary. */
const mavenCompiler: Format = (sink) => {
  const seen = new Set<string>();
  return (line) => {
    const [, file, message] = /^\[ERROR\] (\S+\.(?:java|kt)):\s?[[(]\d+, ?\d+[\])] (.*)/.exec(line) ?? [];
    if (!file || seen.has(line)) return;
    seen.add(line);
    sink.failure(`${file} ${message}`);
  };
};

export const output: Output = {
  formats: [
    surefire,
    mavenCompiler,
    failures(/^(\S+\.java):\d+: error: (.*)/), // javac
    failures(/^e: (?:file:\/\/)?(\S+\.kts?):\d+:\d+ (.*)/), // kotlinc
    // Another plugin's failure is named, so that it cannot hide behind an old failure of a test.
    failures(/^\[ERROR\] Failed to execute goal (?!\S*(?:surefire|failsafe|compiler)-plugin)\S+?:([\w-]+-plugin):/),
    failures(/^Execution failed for task '(?!\S*:(?:test|\w+Test|compile\w+)')(\S+)'/), // Gradle
  ],
  missingTool:
    /JAVA_HOME (environment variable )?is not (defined correctly|set)|release version \d+ not supported|invalid (target|source) release: |Cannot find a Java installation|Cannot find matching toolchain|requires Maven version \d/,
  noNetwork: /UnknownHostException|Cannot access \S+ \(\S+\) in offline mode|No cached version.* for offline mode/,
  assertion:
    /<<< (FAILURE|ERROR)!$|^\[ERROR\] {2,}\S|^\S.* > .* FAILED$|^\s*(Caused by: )?([a-z]\w*\.)+\w*(Error|Exception|Failure)\b|^\* What went wrong:/,
  noise:
    /^\s+at (\S+\/)?(org\.(junit|testng|gradle|apache\.maven)|java\.(lang\.reflect|util)|jdk\.internal|sun\.reflect)\.|^\[INFO\]( -+.*| Running \S+| Tests run: .*| Download.*)?$|^\[ERROR\]( (To see the full|Re-run Maven|For more information|\[Help 1\]|-> \[Help).*)?$|^> Task \S+( (UP-TO-DATE|NO-SOURCE|FROM-CACHE))?$/,
};
