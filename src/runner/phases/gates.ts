import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { isInstallInput } from '../../ecosystems/index.ts';
import { ranOf } from '../../gates/counts.ts';
import { type Comparison, isNewFailure } from '../../gates/judge.ts';
import { type Chosen, narrowSuite, projectsIn, wholeSuite } from '../../gates/selection/narrow.ts';
import type { Suite } from '../../gates/selection/suite.ts';
import { verify } from '../../gates/verify.ts';
import { listChanges } from '../../git/diff.ts';
import type { Gate, Verification } from '../../protocol/evidence.ts';
import { baseOf, commitOf, headOf } from '../../protocol/state.ts';
import { redactAll } from '../../sandbox/redact.ts';
import { archive, attemptPath } from '../../store/tasks/attempts.ts';
import { codeOf, Fault } from '../../system/errors.ts';
import { readCache } from '../../system/files.ts';
import type { TaskEvent } from '../../task/events.ts';
import { isLinked } from '../../workspace/links.ts';
import { runnerFor, settleOwnGates } from '../base-gates.ts';
import { attemptFolder, readRedactor, type TaskRun } from '../run.ts';
import { commitWork, describeChange } from '../saving/save.ts';
import { beyondNamedGates, standingGates, suiteFor } from '../suite.ts';

const SKIPPED: Verification = { overall: 'SKIP', failed_gate: null, results: [], findings: [], not_verified: [] };

export async function gates(run: TaskRun): Promise<TaskEvent> {
  const verification = await runSettledGates(run);
  // A reply may have named other gates, and with them other scripts to guard.
  if (run.state.lead.options.gates) await readChangeAgain(run);
  // The commands are the user's own words, and `land` runs them again.
  const redacted = {
    ...redactAll(readRedactor(run), verification, ['name', 'failed_gate', 'command', 'log']),
    ran: verification.ran,
  };
  archive(attemptFolder(run), 'gates.json', redacted);
  return { type: 'gated', commit: headOf(run.state), gates: redacted };
}

/** A check of CI's may have been trusted because it worked on an earlier base. If it does not on this one, the gates are chosen anew. */
async function runSettledGates(run: TaskRun): Promise<Verification> {
  const haveChanged = (): Promise<boolean> => settleOwnGates(run, 'troubles');
  try {
    const verification = await runInSlot(run);
    if (!castsDoubtOnGates(verification) || !(await haveChanged())) return verification;
  } catch (error) {
    if (!codeOf(error)?.startsWith('gate_needs_') || !(await haveChanged())) throw error;
  }
  // A gate that has come back has scripts of its own to guard.
  await readChangeAgain(run);
  return runInSlot(run);
}

/** A gate fails on the base too, or a test gate passes without a test. */
function castsDoubtOnGates({ results, ran }: Verification): boolean {
  return results.some(
    ({ baseline, passed, tests }, index) =>
      baseline?.passed === false || (passed && ran?.[index]?.kind === 'test' && ranOf(tests) === 0),
  );
}

async function readChangeAgain(run: TaskRun): Promise<void> {
  const commit = commitOf(run.state);
  if (commit) run.record({ type: 'change_read', change: await describeChange(run, commit) });
}

async function runInSlot(run: TaskRun): Promise<Verification> {
  const suite = await suiteFor(run, commitOf(run.state));
  const list = suite?.gates ?? (await standingGates(run));
  const mayNeedLock = run.settings.sandbox !== 'read-only' && run.state.work.change?.files.some(isInstallInput);
  run.record({ type: 'activity', words: 'Waiting for its turn at the gates' });
  const needs = run.ahead.giveWay(list);
  if (list.length === 0 && !mayNeedLock) return SKIPPED;
  return run.services.gateSlots.take(run.signal, () => runOnCommit(run, list, suite), needs);
}

async function chooseGates({ settings }: TaskRun, suite: Suite): Promise<Chosen> {
  // Work in the user's own folder never lands, so this is its only chance to meet the whole suite.
  return settings.workspace === 'in_place' ? wholeSuite(suite, 'the task works in place') : narrowSuite(suite);
}

async function runOnCommit(run: TaskRun, list: Gate[], suite: Suite | undefined): Promise<Verification> {
  const base = baseOf(run.state);
  run.record({ type: 'activity', words: 'Preparing a clean checkout for the gates' });
  const runner = await runnerFor(run);
  runner.workspace.include(projectsIn(list));
  const before = headOf(run.state);
  const { subject, loaded } = await runner.loadWithLockfiles(before, (tree) =>
    commitWork(run, tree, { isLockfileUpdate: true }),
  );
  const lockfiles = base.in_place ? await listChanges(run.repo, before, subject.commit) : [];
  for (const { path } of lockfiles) copyLockfile(path, runner.workspace.tree, run.repo.root);
  const comparison: Comparison = {
    runner,
    subject,
    base: { commit: base.commit, label: 'base' },
    failedBefore: findFailedBefore(run),
  };
  const findings = run.state.work.change?.findings ?? [];
  // An update of the lockfiles has made a new commit, which may reach further than the model's did.
  const current = subject.commit === before ? suite : await suiteFor(run, subject.commit);
  if (!current) {
    const verified = await verify(comparison, loaded, list, findings);
    return { ...verified, not_verified: [...verified.not_verified, ...(await beyondNamedGates(run, list))] };
  }

  const chosen = await chooseGates(run, current);
  const verification = await verify(comparison, loaded, chosen.gates, findings);
  if (!chosen.gated?.packages) return { ...verification, gated: chosen.gated };
  const redOnBase = verification.results.find(({ baseline }) => baseline?.passed === false);
  if (!redOnBase) return { ...verification, gated: chosen.gated, ran: current.gates };
  // The narrowing itself may be what fails, as when a package needs something built that it does not declare.
  const { gates: whole, gated } = wholeSuite(current, `the narrowed ${redOnBase.name} gate fails on the base too`);
  return { ...(await verify(comparison, await runner.load(subject), whole, findings)), gated };
}

/** The gate that the last attempt failed. It only decides what is tried first, so the archived copy will do. */
function findFailedBefore({ services, folder, state }: TaskRun): string | undefined {
  if (state.attempt === 0) return undefined;
  const path = join(attemptPath(services.home, folder, state.attempt - 1), 'gates.json');
  return readCache<Partial<Verification>>(path)?.results?.find(isNewFailure)?.name;
}

function copyLockfile(path: string, from: string, to: string): void {
  if ([from, to].some((tree) => isLinked(tree, join(tree, path)))) {
    throw new Fault('setup_failed', `${path} has become a link, so its update cannot be copied to ${to}`);
  }
  copyFileSync(join(from, path), join(to, path));
}
