import type { Verification } from '../../protocol/evidence.ts';
import { type Finding, weightOf } from '../../protocol/findings.ts';
import { oneLine, someOf } from '../../system/text.ts';
import { hasLoss, runsTests, totalOf } from '../counts.ts';
import { probeFocused } from './focused.ts';
import { finding, type GreenChange, probe, type Probed } from './probe.ts';

/** The findings that say that what old tests check, or stand on, has changed. */
const EDITS_OF_TESTS = new Set<Finding['kind']>(['assertion_edited', 'support_edited', 'test_bent', 'test_replaced']);

export interface BaseChecks {
  status: Verification['base_checks'];
  findings: Finding[];
  probed?: Probed;
}

/** Runs the base's tests and configuration on the new source. Green means that no edit to them bought the PASS. */
export async function runBaseChecks(change: GreenChange): Promise<BaseChecks> {
  const { parts, judged, inspected } = change;
  const { tests, config } = parts;
  const gates = config.length > 0 ? judged : testGatesOf(change);
  if (gates.length === 0 || (config.length === 0 && !mayAffectOldTests(change))) {
    return { status: undefined, findings: [] };
  }
  const putBack = [...config, ...tests.filter(({ inline }) => !inline).map(({ path }) => path)];
  const texts = new Map(tests.flatMap(({ path, inline }) => (inline ? [[path, inline.withOldTests] as const] : [])));
  const variant = { putBack, texts };
  const probed =
    (needsAllTests(change) ? undefined : await probeFocused(change, 'base-checks', variant, gates, 'any')) ??
    (await probe(change, 'base-checks', variant, gates));
  // This file decides the gates of later tasks, so no run of today's gates can vouch for it.
  const canVouch = !config.some((path) => path.endsWith('.intray.json'));
  if (!probed.red) {
    const isAllPutBack = inspected.every(
      ({ kind, file }) => !EDITS_OF_TESTS.has(kind) || !file || putBack.includes(file) || texts.has(file),
    );
    return { status: canVouch && isAllPutBack ? 'green' : undefined, findings: [], probed };
  }

  let withoutConfig: Probed | undefined;
  if (config.length > 0) {
    withoutConfig = tests.length === 0 ? probed : await probe(change, 'base-config', { putBack: config }, gates);
  }
  const { name, failures } = withoutConfig?.red ?? probed.red;
  const named =
    someOf(
      failures.map((id) => oneLine(id, 160)),
      8,
    ) || `the ${name} gate is red`;
  if (withoutConfig?.red) {
    const message = `The ${name} gate fails on the new source with the base's ${someOf(config, 3)}: ${named}`;
    return { status: 'red_without_config', findings: [finding('base_checks_fail', message)], probed };
  }
  const edited = tests.filter(({ isNew }) => !isNew);
  const files = (edited.length > 0 ? edited : tests).map(({ path }) => path);
  const message = `The base's tests fail on the new source: ${named}. The gate passes only with the changes to ${someOf(files, 3)}`;
  return { status: canVouch ? 'red' : undefined, findings: [finding('base_checks_fail', message)], probed };
}

/** A loss of tests is explained by counting them all, and what is inserted into a test may outlast it. */
function needsAllTests({ parts, counts, inspected }: GreenChange): boolean {
  return (
    parts.config.length > 0 ||
    counts.some(({ before, now }) => hasLoss(before, now)) ||
    inspected.some(({ kind }) => kind === 'test_bent' || kind === 'support_edited')
  );
}

/** Without a known test gate, a command of no known kind may be what runs the tests. */
function testGatesOf({ judged }: GreenChange): GreenChange['judged'] {
  return judged.some(runsTests) ? judged.filter(runsTests) : judged.filter(({ gate }) => gate.kind === 'other');
}

/** False when the change only adds test files, or adds tests to old files. */
function mayAffectOldTests({ parts, counts, inspected }: GreenChange): boolean {
  const hasMoreTests = counts.some(({ before, now }) => totalOf(now) > totalOf(before));
  const isSuspect = (path: string): boolean =>
    inspected.some((it) => it.file === path && (EDITS_OF_TESTS.has(it.kind) || weightOf(it) === 'weakening'));
  const isLosing = counts.some(({ before, now }) => hasLoss(before, now));
  // Runners load these by their names, for old tests too.
  const isSetup = (path: string): boolean => /(^|\/)(conftest\.py$|__mocks__\/|(main|setup)_test\.go$)/.test(path);
  return parts.tests.some(
    ({ path, isNew, onlyGrew }) =>
      isLosing || isSuspect(path) || isSetup(path) || !(isNew || (onlyGrew && hasMoreTests)),
  );
}
