import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { Bench } from '../../gates/bench.ts';
import { type Verification, verify } from '../../gates/verify.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { commitOf } from '../../protocol/state.ts';
import { archive } from '../../queue/attempts.ts';
import { redactAll } from '../../sandbox/redact.ts';
import { Fault } from '../../system/errors.ts';
import { listChanges } from '../../workspace/diff.ts';
import { isInstallInput } from '../../workspace/ecosystems/index.ts';
import { isLinked } from '../../workspace/links.ts';
import { surveyProject } from '../../workspace/project.ts';
import { gatesOf } from '../contract.ts';
import type { TaskEvent } from '../next.ts';
import type { TaskRun } from '../run.ts';
import { commitWork, describeChange } from '../save.ts';

const SKIPPED: Verification = { overall: 'SKIP', failed_gate: null, results: [], findings: [], not_verified: [] };

export async function gates(run: TaskRun): Promise<TaskEvent> {
  const list = await gatesFor(run);
  const mayNeedLock = run.settings.sandbox !== 'read-only' && run.state.change?.files.some(isInstallInput);
  run.say('Waiting for its turn at the gates');
  const verification =
    list.length > 0 || mayNeedLock
      ? await run.services.gateTurns.take(run.signal, () => runOnCommit(run, list))
      : SKIPPED;
  const commit = commitOf(run.state);
  // A reply may have named other gates, and with them other scripts to guard.
  const change = commit && run.state.options.gates ? await describeChange(run, commit) : run.state.change;
  // The commands are the user's own words, and `land` runs them again.
  const redacted = redactAll(run.redact, verification, ['name', 'failed_gate', 'command', 'log']);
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
  const bench = new Bench(await run.pooled(), base.trusted, run.attemptPath);
  const before = run.head;
  const { subject, loaded } = await bench.loadWithLockfiles(before, (tree) => commitWork(run, tree));
  const lockfiles = base.in_place ? await listChanges(run.repo, before, subject.commit) : [];
  for (const { path } of lockfiles) copyLockfile(path, bench.workspace.tree, run.repo.root);
  return verify({ bench, subject, base: { commit: base.commit, label: 'base' } }, loaded, list);
}

function copyLockfile(path: string, from: string, to: string): void {
  if ([from, to].some((tree) => isLinked(tree, join(tree, path)))) {
    throw new Fault('setup_failed', `${path} has become a link, so its update cannot be copied to ${to}`);
  }
  copyFileSync(join(from, path), join(to, path));
}
