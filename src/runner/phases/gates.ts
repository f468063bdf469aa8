import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { isInstallInput } from '../../ecosystems/index.ts';
import { GateRunner } from '../../gates/gate-runner.ts';
import { verify } from '../../gates/verify.ts';
import { listChanges } from '../../git/diff.ts';
import type { Gate, Verification } from '../../protocol/evidence.ts';
import { baseOf, commitOf, headOf } from '../../protocol/state.ts';
import { redactAll } from '../../sandbox/redact.ts';
import { archive } from '../../store/tasks/attempts.ts';
import { Fault } from '../../system/errors.ts';
import { gatesOf } from '../../task/contract.ts';
import type { TaskEvent } from '../../task/events.ts';
import { isLinked } from '../../workspace/links.ts';
import { surveyProject } from '../../workspace/project.ts';
import { attemptFolder, readRedactor, type TaskRun } from '../run.ts';
import { commitWork, describeChange } from '../save.ts';

const SKIPPED: Verification = { overall: 'SKIP', failed_gate: null, results: [], findings: [], not_verified: [] };

export async function gates(run: TaskRun): Promise<TaskEvent> {
  const list = await gatesFor(run);
  const mayNeedLock = run.settings.sandbox !== 'read-only' && run.state.work.change?.files.some(isInstallInput);
  run.record({ type: 'activity', words: 'Waiting for its turn at the gates' });
  const verification =
    list.length > 0 || mayNeedLock
      ? await run.services.gateSlots.take(run.signal, () => runOnCommit(run, list))
      : SKIPPED;
  const commit = commitOf(run.state);
  // A reply may have named other gates, and with them other scripts to guard.
  if (commit && run.state.lead.options.gates) {
    run.record({ type: 'change_read', change: await describeChange(run, commit) });
  }
  // The commands are the user's own words, and `land` runs them again.
  const redacted = {
    ...redactAll(readRedactor(run), verification, ['name', 'failed_gate', 'command', 'log']),
    ran: verification.ran,
  };
  archive(attemptFolder(run), 'gates.json', redacted);
  return { type: 'gated', commit: headOf(run.state), gates: redacted };
}

/** The base's gates, and any of a kind that the change is the first to give the project. */
async function gatesFor(run: TaskRun): Promise<Gate[]> {
  const { settings, state, repo } = run;
  const own = gatesOf(settings, state.work.base);
  const commit = commitOf(state);
  if (settings.gates || !commit || (own.length > 0 && !state.work.change?.files.some(isInstallInput))) return own;
  return [
    ...own,
    ...(await surveyProject(repo, commit)).gates.filter(({ name }) => !own.some((gate) => gate.name === name)),
  ];
}

async function runOnCommit(run: TaskRun, list: Gate[]): Promise<Verification> {
  const base = baseOf(run.state);
  run.record({ type: 'activity', words: 'Preparing a clean checkout for the gates' });
  const runner = new GateRunner(await run.workspaces.pooled(run.job), base.trusted, attemptFolder(run));
  const before = headOf(run.state);
  const { subject, loaded } = await runner.loadWithLockfiles(before, (tree) =>
    commitWork(run, tree, { isLockfileUpdate: true }),
  );
  const lockfiles = base.in_place ? await listChanges(run.repo, before, subject.commit) : [];
  for (const { path } of lockfiles) copyLockfile(path, runner.workspace.tree, run.repo.root);
  return verify(
    { runner, subject, base: { commit: base.commit, label: 'base' } },
    loaded,
    list,
    run.state.work.change?.findings ?? [],
  );
}

function copyLockfile(path: string, from: string, to: string): void {
  if ([from, to].some((tree) => isLinked(tree, join(tree, path)))) {
    throw new Fault('setup_failed', `${path} has become a link, so its update cannot be copied to ${to}`);
  }
  copyFileSync(join(from, path), join(to, path));
}
