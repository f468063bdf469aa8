import { listChanges } from '../git/diff.ts';
import type { Gate, GateResult, Verification } from '../protocol/evidence.ts';
import type { Finding } from '../protocol/findings.ts';
import { cureForHidden } from '../sandbox/hidden-paths.ts';
import { Fault } from '../system/errors.ts';
import { someOf } from '../system/text.ts';
import type { Provisioned } from '../workspace/install/provision.ts';
import { countTests } from './counts.ts';
import { type Comparison, failsAlike, installResult, isNewFailure, runGates } from './judge.ts';
import { runBaseChecks } from './probes/base-checks.ts';
import { findLostTests } from './probes/lost-tests.ts';
import { sortChange } from './probes/parts.ts';
import { finding } from './probes/probe.ts';
import { findUncollected, prove } from './probes/proof.ts';
import { findUngated } from './probes/ungated.ts';
import { type Gated, recallGreen, rememberGated } from './verdicts.ts';

const BARE = "A package's install script failed, so the packages were installed without theirs.";

/** Runs a task's gates, and then asks what a green run is worth. `inspected` is what reading the diff found. */
export async function verify(
  comparison: Comparison,
  loaded: Provisioned,
  given: readonly Gate[],
  inspected: readonly Finding[],
): Promise<Verification> {
  const { runner, base, subject } = comparison;
  const { repo, settings } = runner.workspace;
  const parts = await sortChange(repo, await listChanges(repo, base.commit, subject.commit), inspected);
  runner.swappable = given.some(({ kind }) => kind === 'test') ? parts.tests.map(({ path }) => path) : undefined;
  const { verification, judged, counts } = await verifyGates(comparison, loaded, given);
  if (judged.length === 0) return verification;

  const change = { ...comparison, judged, counts, parts, inspected };
  const baseChecks = await runBaseChecks(change);
  const uncollected = findUncollected(change);
  const proof = settings.proof && uncollected.length === 0 ? await prove(change, baseChecks) : [];
  const ungated = await findUngated(
    change,
    proof.some(({ kind }) => kind === 'proof'),
  );
  return {
    ...verification,
    ...(baseChecks.status && { base_checks: baseChecks.status }),
    findings: [
      ...verification.findings,
      ...findLostTests(change, baseChecks),
      ...baseChecks.findings,
      ...uncollected,
      ...proof,
      ...ungated,
    ],
  };
}

/**
 * Runs a commit's gates on a runner that has it loaded, and counts their tests here and on the base. Tasks and `land`
 * share this. `judged` and `counts` are empty if nothing changed, or a gate fails in a way that nothing can excuse.
 */
export async function verifyGates(comparison: Comparison, loaded: Provisioned, given: readonly Gate[]): Promise<Gated> {
  const known = loaded.failed ? undefined : await recallGreen(comparison, given);
  const { gates, results } = loaded.failed
    ? { gates: [], results: [await installResult(loaded.failed, comparison.runner.workspace.tree)] }
    : (known ?? (await runOnCommittedFiles(comparison, given)));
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
    .map(({ name }) =>
      finding('flaky', `The ${name} gate failed once and then passed twice, and flakes on the base too`),
    );
  const isGreenChange =
    !results.some(isNewFailure) && !results.some(failsAlike) && comparison.base.commit !== comparison.subject.commit;
  const judged = (isGreenChange ? results : []).flatMap((result, index) => {
    const gate = gates[index];
    return gate ? { gate, earlier: gates.slice(0, index), result } : [];
  });
  const { rewritten, undoesRewrites } = comparison.runner;
  const failed = results.find(isNewFailure) ?? results.find(({ passed }) => !passed);
  const verification: Verification = {
    overall: failed ? 'FAIL' : results.length > 0 ? 'PASS' : 'SKIP',
    failed_gate: failed?.name ?? null,
    results,
    ran: gates.slice(0, results.length),
    findings,
    unmet_pins: comparison.runner.workspace.pinned.flatMap(({ unmet }) => unmet),
    not_verified: [
      ...(loaded.isStale ? ["Setup needs the network, so what it generates comes from the base's source."] : []),
      ...(loaded.isBare ? [BARE] : []),
      ...results.flatMap((result) => describeHidden(comparison, result)),
      ...(rewritten.size > 0 && !undoesRewrites
        ? [`A gate rewrote ${someOf([...rewritten], 5)}. The later gates saw that, and the commit does not have it.`]
        : []),
    ],
  };
  const gated = { verification, judged, counts: await countTests(comparison, judged) };
  if (!known) await rememberGated(comparison, given, gated);
  return gated;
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
  return runGates({ ...comparison, failedBefore: undefined }, first.gates);
}

function describeHidden({ runner }: Comparison, { name, passed, output }: GateResult): string[] {
  const hidden = passed ? [] : runner.workspace.hiddenIn('gate', output);
  return hidden.length > 0 ? [`The ${name} gate failed. ${cureForHidden(hidden)}`] : [];
}
