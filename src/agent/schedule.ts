import type { Config } from '../protocol/config.ts';
import type { Ending } from '../protocol/lifecycle.ts';
import type { State } from '../protocol/state.ts';
import type { DriveOrder } from '../runner/driver.ts';
import { isWithin } from '../system/files.ts';
import { findProgram } from '../system/process/programs.ts';
import { someOf } from '../system/text.ts';
import { findCycles } from './cycles.ts';
import type { OpenTask } from './open-task.ts';
import type { OpenTasks } from './open-tasks.ts';

export interface Agenda {
  /** What can be done without a slot. */
  bookkeeping: DriveOrder[];
  /** The tasks that could start now. */
  ready: OpenTask[];
}

const CODEX_LOOK_MS = 1000;

/** Decides what is due, and whose turn it is. */
export class Scheduler {
  readonly #openTasks: OpenTasks;
  readonly #config: () => Config;
  readonly #cycles = new Map<string, string>();
  /** When each repository last had a turn. */
  readonly #turns = new Map<string, number>();
  #turn = 0;
  /** While every task waits and the open tasks stay as they are, nothing is due before this time. */
  #quiet = { version: -1, until: 0 };

  constructor(openTasks: OpenTasks, config: () => Config) {
    this.#openTasks = openTasks;
    this.#config = config;
  }

  agenda(isBusy: (folder: string) => boolean): Agenda {
    const agenda: Agenda = { bookkeeping: [], ready: [] };
    const { version, tasks, hasNewEdges } = this.#openTasks;
    const now = Date.now();
    if (this.#quiet.version === version && now < this.#quiet.until) return agenda;
    if (hasNewEdges) this.#findCycles();
    let until = Infinity;
    let hasCodex: boolean | undefined;
    for (const task of tasks.values()) {
      if (task.need === 'codex' && !(hasCodex ??= findProgram(this.#config().codex_bin) !== undefined)) {
        until = Math.min(until, now + CODEX_LOOK_MS);
        continue;
      }
      const due = isBusy(task.folder) ? 'busy' : this.#assess(task, now);
      if (due === 'ready') agenda.ready.push(task);
      else if (due !== 'later' && due !== 'busy') {
        agenda.bookkeeping.push({ folder: task.folder, hasSlot: false, generation: task.generation, dueEvent: due });
      }
      until = Math.min(until, due !== 'later' ? 0 : task.dueAt > now ? task.dueAt : Infinity);
    }
    this.#quiet = { version, until };
    return agenda;
  }

  /** Takes the next task out of `ready`: work already begun, then priority, then the repository's turn, then age. */
  pick(ready: OpenTask[], running: readonly OpenTask[], { isProbe }: { isProbe: boolean }): OpenTask | undefined {
    const load = new Map<string, number>();
    for (const { repo } of running) load.set(repo, (load.get(repo) ?? 0) + 1);
    const compare = (a: OpenTask, b: OpenTask): number =>
      // Probes take turns, since a fault may strike only one task.
      (isProbe ? a.updatedAt - b.updatedAt : 0) ||
      Number(b.hasBegun) - Number(a.hasBegun) ||
      b.priority - a.priority ||
      (a.repo === b.repo
        ? 0
        : (load.get(a.repo) ?? 0) - (load.get(b.repo) ?? 0) ||
          (this.#turns.get(a.repo) ?? 0) - (this.#turns.get(b.repo) ?? 0)) ||
      (a.drop < b.drop ? -1 : 1);
    const full = Object.entries(this.#config().repos)
      .filter(
        ([path, { concurrency = Infinity }]) =>
          running.filter(({ place }) => isWithin(place, path)).length >= concurrency,
      )
      .map(([path]) => path);
    let best: OpenTask | undefined;
    for (const task of ready) {
      if (full.some((path) => isWithin(task.place, path))) continue;
      if (task.isInPlace && running.some((other) => other.isInPlace && other.repo === task.repo)) continue;
      if (!best || compare(task, best) < 0) best = task;
    }
    if (!best) return undefined;
    ready.splice(ready.indexOf(best), 1);
    this.#turns.set(best.repo, ++this.#turn);
    return best;
  }

  #assess(task: OpenTask, now: number): 'ready' | 'later' | DriveOrder['dueEvent'] {
    const { need, dependsOn } = task;
    if (need === 'bookkeeping') return undefined;
    if (need === 'codex') return ({ state }) => (state === 'missing_cli' ? { type: 'unblocked' } : undefined);
    if (need === 'deadline') {
      return now < task.dueAt
        ? 'later'
        : stopping(task, 'waiting', {
            code: 'reply_timeout',
            message: 'The lead did not reply in time. A late reply still counts',
          });
    }
    if (dependsOn.length === 0 && need === 'slot') return now < task.dueAt ? 'later' : 'ready';

    const readiness = dependsOn.map((name) => this.#openTasks.readinessOf(this.#openTasks.resolve(name, task)));
    const havePassed = readiness.every((each) => each === 'passed');
    if (need === 'dependency') {
      return havePassed
        ? (state) => (state.reason?.code === 'dependency_failed' ? { type: 'unblocked' } : undefined)
        : 'later';
    }
    const cycle = this.#cycles.get(`${task.folder}~${task.generation}`);
    if (cycle) {
      return stopping(task, 'pending', {
        code: 'dependency_cycle',
        message: `These depend on each other: ${cycle}`,
        cure: 'Retry one of them with other "depends_on".',
      });
    }
    const failed = dependsOn.filter((_, index) => readiness[index] === 'failed');
    if (failed.length > 0) {
      return stopping(task, 'pending', {
        code: 'dependency_failed',
        message: `It depends on ${someOf(failed)}, which did not pass`,
        cure: 'It is queued again by itself when that passes.',
      });
    }
    return havePassed && now >= task.dueAt ? 'ready' : 'later';
  }

  #findCycles(): void {
    const { tasks } = this.#openTasks;
    this.#openTasks.hasNewEdges = false;
    const waiting = [...tasks.values()].filter(({ need, dependsOn }) => need === 'slot' && dependsOn.length > 0);
    const edges = new Map(
      waiting.map((task) => [task.folder, task.dependsOn.flatMap((name) => this.#openTasks.resolve(name, task) ?? [])]),
    );
    for (const cycle of findCycles(edges)) {
      const words = [...cycle.slice(0, 20), ...(cycle.length > 20 ? ['…'] : []), cycle[0]].join(' -> ');
      for (const folder of cycle) this.#cycles.set(`${folder}~${tasks.get(folder)?.generation}`, words);
    }
  }
}

/** The event holds only if nothing has happened to the task since it was read. */
function stopping({ generation }: OpenTask, expected: State['state'], reason: Ending): DriveOrder['dueEvent'] {
  return (state) =>
    (state.state === expected || (expected === 'pending' && state.state === 'running')) &&
    state.lead.replies.length === generation
      ? { type: 'stopped', reason }
      : undefined;
}
