import { setTimeout as sleep } from 'node:timers/promises';
import { GateRunner, type Subject } from '../gates/gate-runner.ts';
import { gateKey, mayBuild } from '../gates/names.ts';
import { inKnownOrder, needsBuildFirst } from '../gates/order.ts';
import { projectsIn } from '../gates/selection/narrow.ts';
import type { Gate } from '../protocol/evidence.ts';
import { baseOf } from '../protocol/state.ts';
import { attemptPath } from '../store/tasks/attempts.ts';
import { withClaim } from '../system/claim.ts';
import { makeFolder } from '../system/files.ts';
import { type Lease, takeLease } from '../workspace/pool.ts';
import { mayClashOnPorts } from '../workspace/services/turns.ts';
import { Workspace } from '../workspace/workspace.ts';
import type { TaskRun } from './run.ts';

/** A turn that ends sooner than this has no time to lend. */
const PATIENCE_MS = 500;

/** Takes a spare slot at the gates for one step. `needed` is the gate whose run a verdict would have to make itself. */
type Step = <T>(needed: Gate | undefined, work: () => Promise<T>) => Promise<T>;

/**
 * Runs a task's gates on its base while the model works, in a second workspace. All that it does is to fill the cache
 * of the base's runs, so whatever it leaves undone the verdict does itself.
 */
export class Ahead {
  readonly #run: TaskRun;
  #job: { stop: AbortController; turn: AbortController; done: Promise<void> } | undefined;

  constructor(run: TaskRun) {
    this.#run = run;
  }

  /**
   * Begins to run each list of gates that `choose` gives, in place of any that it began before. `lease` is one that the task
   * holds; its files are not touched.
   */
  start(lease: Lease, choose: (until: AbortSignal) => AsyncIterable<readonly Gate[]>): void {
    const { signal: taskSignal, services, state } = this.#run;
    const [stop, turn, earlier] = [new AbortController(), new AbortController(), this.#job];
    // A run that has outlasted a verdict is left to finish, since the verdict on the repair will need it.
    if (this.isStarted) earlier?.stop.abort();
    else stop.signal.addEventListener('abort', () => earlier?.stop.abort());
    const signal = AbortSignal.any([taskSignal, stop.signal]);
    const work = async (): Promise<void> => {
      await earlier?.done;
      const until = AbortSignal.any([signal, turn.signal]);
      await sleep(PATIENCE_MS, null, { signal: until });
      for await (const gates of choose(until)) {
        while (!turn.signal.aborted && !(await this.#tryOnce(lease, gates, signal, turn.signal)));
      }
    };
    const done = work().catch((err: unknown) => {
      if (signal.aborted || turn.signal.aborted) return;
      services.log.warn({ task: state.task_id, err }, 'Could not run the gates on the base ahead of time');
    });
    this.#job = { stop, turn, done };
  }

  /** Whether it has been started in this turn of the model, or in the plan before it. */
  get isStarted(): boolean {
    return this.#job?.turn.signal.aborted === false;
  }

  /** The verdict is due, so only the runs that it needs go on. Returns their topics, for its slot at the gates. */
  giveWay(gates: readonly Gate[]): string[] {
    this.#job?.turn.abort();
    return [this.#run.path, ...gates.map((gate) => this.#topicOf(gate))];
  }

  /** Settles once no command is left, and the workspace is given back. */
  async stop(): Promise<void> {
    const job = this.#job;
    this.#job = undefined;
    job?.stop.abort();
    await job?.done;
  }

  /** False if a verdict took its slot away. */
  async #tryOnce(own: Lease, gates: readonly Gate[], stopped: AbortSignal, turn: AbortSignal): Promise<boolean> {
    const run = this.#run;
    const { commit, trusted } = baseOf(run.state);
    const base: Subject = { commit, label: 'early-base' };
    const ousted = new AbortController();
    const signal = AbortSignal.any([stopped, ousted.signal]);
    const runnerIn = (lease: Lease): GateRunner => {
      const workspace = new Workspace(lease, run.jobInBackground(signal));
      workspace.include(projectsIn(gates));
      return new GateRunner(
        workspace,
        trusted,
        makeFolder(attemptPath(run.services.home, run.folder, run.state.attempt)),
      );
    };
    const inSlot = <T>(until: AbortSignal, topics: string[], work: () => Promise<T>): Promise<T> =>
      run.services.gateSlots.takeSpare(
        until,
        async (spare) => {
          spare.throwIfAborted();
          const oust = (): void => ousted.abort(spare.reason);
          spare.addEventListener('abort', oust);
          return work().finally(() => spare.removeEventListener('abort', oust));
        },
        topics,
      );
    const step: Step = (needed, work) =>
      needed
        ? inSlot(signal, [run.path, this.#topicOf(needed)], work)
        : inSlot(AbortSignal.any([signal, turn]), [], work);

    // This runner only looks things up, so a base that is known costs no second workspace.
    const reader = runnerIn(own);
    const missing = await findUncounted(reader, base, gates);
    // The model may be running the same tests, on the same ports.
    if (!missing || mayClashOnPorts(reader.workspace) || run.settings.sandbox === 'danger-full-access') return true;
    let lease: Lease | undefined;
    try {
      // Of the tasks on one base, only one installs a workspace for this.
      await withClaim(`${await reader.cachePath(base, missing, [], 'ahead')}.claims`, signal, async () => {
        const runner = await inSlot(signal, [], async () => {
          if (!(await findUncounted(reader, base, gates))) return undefined;
          const second = runnerIn((lease = await takeLease(run.repo)));
          const { failed, isBare } = await second.load(base);
          // A failure that is due to this install would excuse the same failure in the work.
          return failed || isBare ? undefined : second;
        });
        if (runner) await runOnBase(runner, base, gates, step);
      });
      return true;
    } catch (error) {
      if (stopped.aborted || !ousted.signal.aborted) throw error;
      return false;
    } finally {
      lease?.claim.release();
    }
  }

  #topicOf(gate: Gate): string {
    return `${this.#run.repo.pool} ${baseOf(this.#run.state).commit} ${gateKey(gate)}`;
  }
}

/** The first test gate whose run on the base is not known. */
async function findUncounted(runner: GateRunner, base: Subject, given: readonly Gate[]): Promise<Gate | undefined> {
  const gates = await inKnownOrder(runner, given);
  for (const [index, gate] of gates.entries()) {
    if (gate.kind === 'test' && !(await runner.recall(base, gate, gates.slice(0, index)))) return gate;
  }
  return undefined;
}

/** The tests go first, since every verdict needs their count. The other runs are needed only to compare a failure with. */
async function runOnBase(runner: GateRunner, base: Subject, given: readonly Gate[], step: Step): Promise<void> {
  const [first] = given;
  const tests = given.filter(({ kind }) => kind === 'test');
  if (!first) return;
  const learnOrder = async (): Promise<boolean> =>
    needsBuildFirst(runner, base, first, await inKnownOrder(runner, given));
  // Only if the first gate may build does its place matter to the tests.
  const gates = await step(tests[0], async () => {
    if (mayBuild(first)) await learnOrder();
    const ordered = await inKnownOrder(runner, given);
    for (const gate of tests) await runner.baseline(base, gate, ordered.slice(0, ordered.indexOf(gate)));
    return ordered;
  });
  const runEach = async (all: readonly Gate[], from: number): Promise<void> => {
    for (const gate of all.slice(from)) await runner.baseline(base, gate, all.slice(0, all.indexOf(gate)));
  };
  await step(undefined, async () => {
    // The gates after the tests find the checkout as they need it, and those before them need a clean one.
    await runEach(
      gates,
      gates.findIndex(({ kind }) => kind === 'test'),
    );
    await learnOrder();
    await runEach(await inKnownOrder(runner, given), 0);
  });
}
