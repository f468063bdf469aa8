import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { isInstallInput } from '../../ecosystems/index.ts';
import { GateRunner } from '../../gates/gate-runner.ts';
import { type Verification, verify } from '../../gates/verify.ts';
import { listChanges } from '../../git/diff.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { commitOf } from '../../protocol/state.ts';
import { redactAll } from '../../sandbox/redact.ts';
import { archive } from '../../store/tasks/attempts.ts';
import { Fault } from '../../system/errors.ts';
import { gatesOf } from '../../task/contract.ts';
import type { TaskEvent } from '../../task/next.ts';
import { isLinked } from '../../workspace/links.ts';
import { surveyProject } from '../../workspace/project.ts';
import type { TaskRun } from '../run.ts';
import { commitWork, describeChange } from '../save.ts';

const SKIPPED: Verification = { overall: 'SKIP', failed_gate: null, results: [], findings: [], not_verified: [] };

export async function gates(run: TaskRun): Promise<TaskEvent> {
  const list = await gatesFor(run);
  const mayNeedLock = run.settings.sandbox !== 'read-only' && run.state.change?.files.some(isInstallInput);
  run.say('Waiting for its turn at the gates');
  const verification =
    list.length > 0 || mayNeedLock
      ? await run.services.gateSlots.take(run.signal, () => runOnCommit(run, list))
      : SKIPPED;
  const commit = commitOf(run.state);
  // A reply may have named other gates, and with them other scripts to guard.
  const change = commit && run.state.options.gates ? await describeChange(run, commit) : run.state.change;
  // The commands are the user's own words, and `land` runs them again.
  const redacted = {
    ...redactAll(run.redact, verification, ['name', 'failed_gate', 'command', 'log']),
    ran: verification.ran,
  };
  archive(run.attemptPath, 'gates.json', redacted);
  return { type: 'gated', gates: redacted, change };
}

/** The base's gates, and any of a kind that the change is the first to give the project. */
async function gatesFor(run: TaskRun): Promise<Gate[]> {
  const { settings, state, repo } = run;
  const own = gatesOf(settings, state);
  const commit = commitOf(state);
  if (settings.gates || !commit || (own.length > 0 && !state.change?.files.some(isInstallInput))) return own;
  return [
    ...own,
    ...(await surveyProject(repo, commit)).gates.filter(({ name }) => !own.some((gate) => gate.name === name)),
  ];
}

async function runOnCommit(run: TaskRun, list: Gate[]): Promise<Verification> {
  const { base } = run;
  run.say('Preparing a clean checkout for the gates');
  const runner = new GateRunner(await run.pooled(), base.trusted, run.attemptPath);
  const before = run.head;
  const { subject, loaded } = await runner.loadWithLockfiles(before, (tree) => commitWork(run, tree));
  const lockfiles = base.in_place ? await listChanges(run.repo, before, subject.commit) : [];
  for (const { path } of lockfiles) copyLockfile(path, runner.workspace.tree, run.repo.root);
  return verify({ runner, subject, base: { commit: base.commit, label: 'base' } }, loaded, list);
}

function copyLockfile(path: string, from: string, to: string): void {
  if ([from, to].some((tree) => isLinked(tree, join(tree, path)))) {
    throw new Fault('setup_failed', `${path} has become a link, so its update cannot be copied to ${to}`);
  }
  copyFileSync(join(from, path), join(to, path));
}
