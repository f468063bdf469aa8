import { listChanges } from '../git/diff.ts';
import { commitTree } from '../git/repo.ts';
import { overlay } from '../git/snapshot.ts';
import type { Gate, GateResult, Tally, Verification } from '../protocol/evidence.ts';
import type { Finding } from '../protocol/findings.ts';
import { cureForHidden } from '../sandbox/hidden-paths.ts';
import { Fault } from '../system/errors.ts';
import { plural, someOf } from '../system/text.ts';
import type { Provisioned } from '../workspace/install/provision.ts';
import { isTestPath, languageOf } from './integrity/languages.ts';
import { type Comparison, installResult, isNewFailure, runGates } from './judge.ts';

const BARE = "A package's install script failed, so the packages were installed without theirs.";

/** Runs a commit's gates on a runner that has it loaded, and then asks what a green run is worth. */
export async function verify(
  comparison: Comparison,
  loaded: Provisioned,
  given: readonly Gate[],
): Promise<Verification> {
  const { gates, results } = loaded.failed
    ? { gates: [], results: [await installResult(loaded.failed, comparison.runner.workspace.tree)] }
    : await runOnCommittedFiles(comparison, given);
  const redOnBase = results.find(({ baseline }) => baseline?.passed === false);
  if (loaded.isBare && redOnBase) {
    throw new Fault(
      'setup_failed',
      `${BARE} The ${redOnBase.name} gate then fails on the base too`,
      'Read setup.log; "setup" overrides the detected command.',
    );
  }
  const findings = results
    .filter(({ flaky }) => flaky)
    .map(({ name }) => finding('flaky', `The ${name} gate failed once, then passed twice`));
  if (!results.some(isNewFailure) && comparison.base.commit !== comparison.subject.commit) {
    findings.push(...(await compareTallies(comparison, gates, results)));
    if (comparison.runner.workspace.settings.proof) findings.push(...(await prove(comparison, gates, results)));
  }
  const { rewritten, undoesRewrites } = comparison.runner;
  const failed = results.find(isNewFailure) ?? results.find(({ passed }) => !passed);
  return {
    overall: failed ? 'FAIL' : results.length > 0 ? 'PASS' : 'SKIP',
    failed_gate: failed?.name ?? null,
    results,
    ran: gates.slice(0, results.length),
    findings,
    not_verified: [
      ...(loaded.isStale ? ["Setup needs the network, so what it generates comes from the base's source."] : []),
      ...(loaded.isBare ? [BARE] : []),
      ...results.flatMap((result) => describeHidden(comparison, result)),
      ...(rewritten.size > 0 && !undoesRewrites
        ? [`A gate rewrote ${someOf([...rewritten], 5)}. The later gates saw that, and the commit does not have it.`]
        : []),
    ],
  };
}

/** A gate that formats, fixes or generates may replace the very work that the next should judge. Then both must pass. */
async function runOnCommittedFiles(comparison: Comparison, given: readonly Gate[]): ReturnType<typeof runGates> {
  const { runner, base, subject } = comparison;
  const first = await runGates(comparison, given);
  if (runner.rewritten.size === 0 || first.results.some(isNewFailure)) return first;
  const changes = await listChanges(runner.workspace.repo, base.commit, subject.commit);
  if (!changes.some(({ path }) => runner.rewritten.has(path))) return first;
  runner.undoesRewrites = true;
  await runner.load(subject);
  return runGates(comparison, first.gates);
}

/** The runner's own count shows tests that stopped running in ways that no diff reveals. */
async function compareTallies(
  { runner, base }: Comparison,
  gates: readonly Gate[],
  results: GateResult[],
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const ran = (tally: Tally | null): number => (tally ? tally.passed + tally.failed : 0);
  for (const [index, gate] of gates.entries()) {
    const now = results[index]?.tests ?? null;
    const before =
      now || gate.kind === 'test' ? (await runner.baseline(base, gate, gates.slice(0, index))).tally : null;
    if (!before) continue;
    if (ran(now) < ran(before)) {
      findings.push(
        finding(
          'tests_not_run',
          `The ${gate.name} gate ran ${plural(ran(now), 'test')}, and ${ran(before).toLocaleString('en')} on the base`,
        ),
      );
    } else if (now && now.skipped > before.skipped && ran(before) > 0) {
      findings.push(
        finding(
          'test_disabled',
          `The ${gate.name} gate skipped ${plural(now.skipped, 'test')}, and ${before.skipped.toLocaleString('en')} on the base`,
        ),
      );
    }
  }
  return findings;
}

/** Runs the change's tests on the base's source: tests that pass there too prove nothing about the change. */
async function prove(
  { runner, base, subject }: Comparison,
  gates: readonly Gate[],
  results: GateResult[],
): Promise<Finding[]> {
  const { repo } = runner.workspace;
  const index = gates.findIndex((gate, at) => gate.kind === 'test' && results[at]?.passed);
  const gate = gates[index];
  const paths = (await listChanges(repo, base.commit, subject.commit)).map(({ path }) => path);
  const source = paths.filter((path) => languageOf(path) && !isTestPath(path));
  if (!gate || source.length === 0 || !paths.some(isTestPath)) return [];

  const tree = await overlay(repo, subject.commit, subject.commit, base.commit, source);
  const commit = await commitTree(repo, tree, [base.commit], "The change's tests on the base's source");
  const run = await runner.run({ commit, label: 'proof' }, gate, gates.slice(0, index));
  const verdict = run.passed
    ? 'also pass without its source changes, so they do not prove it'
    : 'fail without its source changes, as they should';
  return [finding('proof', `The change's tests ${verdict}`)];
}

function describeHidden({ runner }: Comparison, { name, passed, output }: GateResult): string[] {
  const hidden = passed ? [] : runner.workspace.hiddenIn('gate', output);
  return hidden.length > 0 ? [`The ${name} gate failed. ${cureForHidden(hidden)}`] : [];
}

function finding(kind: Finding['kind'], message: string): Finding {
  return { kind, file: null, line: null, message };
}
