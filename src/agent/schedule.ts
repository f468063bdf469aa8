import type { Errand } from '../pipeline/drive.ts';
import type { StopReason } from '../pipeline/moves.ts';
import type { State } from '../protocol/state.ts';
import { someOf } from '../system/text.ts';
import type { Board } from './board.ts';
import type { Card } from './card.ts';
import { findCycles } from './cycles.ts';

export interface Agenda {
  /** What can be done without a slot. */
  paperwork: Errand[];
  /** The tasks that could start now. */
  ready: Card[];
}

/** Decides what is due, and whose turn it is. */
export class Scheduler {
  readonly #board: Board;
  readonly #cycles = new Map<string, string>();
  /** When each repository last had a turn. */
  readonly #turns = new Map<string, number>();
  #turn = 0;
  /** While every task waits and the board stays as it is, nothing is due before this time. */
  #quiet = { version: -1, until: 0 };

  constructor(board: Board) {
    this.#board = board;
  }

  agenda(isBusy: (folder: string) => boolean): Agenda {
    const agenda: Agenda = { paperwork: [], ready: [] };
    const { version, cards, hasNewEdges } = this.#board;
    const now = Date.now();
    if (this.#quiet.version === version && now < this.#quiet.until) return agenda;
    if (hasNewEdges) this.#findCycles();
    let until = Infinity;
    for (const card of cards.values()) {
      const due = isBusy(card.folder) ? 'busy' : this.#assess(card, now);
      if (due === 'ready') agenda.ready.push(card);
      else if (due !== 'later' && due !== 'busy') {
        agenda.paperwork.push({ folder: card.folder, hasSlot: false, generation: card.generation, ruling: due });
      }
      until = Math.min(until, due !== 'later' ? 0 : card.dueAt > now ? card.dueAt : Infinity);
    }
    this.#quiet = { version, until };
    return agenda;
  }

  /** Takes the next task out of `ready`: work already begun, then priority, then the repository's turn, then age. */
  pick(ready: Card[], running: readonly Card[], { isProbe }: { isProbe: boolean }): Card | undefined {
    const load = new Map<string, number>();
    for (const { repo } of running) load.set(repo, (load.get(repo) ?? 0) + 1);
    const compare = (a: Card, b: Card): number =>
      // Probes take turns, since a fault may come from a backend that only one task uses.
      (isProbe ? a.updatedAt - b.updatedAt : 0) ||
      Number(b.hasBegun) - Number(a.hasBegun) ||
      b.priority - a.priority ||
      (a.repo === b.repo
        ? 0
        : (load.get(a.repo) ?? 0) - (load.get(b.repo) ?? 0) ||
          (this.#turns.get(a.repo) ?? 0) - (this.#turns.get(b.repo) ?? 0)) ||
      (a.drop < b.drop ? -1 : 1);
    let best: Card | undefined;
    for (const card of ready) {
      if (card.isInPlace && running.some((other) => other.isInPlace && other.repo === card.repo)) continue;
      if (!best || compare(card, best) < 0) best = card;
    }
    if (!best) return undefined;
    ready.splice(ready.indexOf(best), 1);
    this.#turns.set(best.repo, ++this.#turn);
    return best;
  }

  #assess(card: Card, now: number): 'ready' | 'later' | Errand['ruling'] {
    const { need, dependsOn } = card;
    if (need === 'paperwork') return undefined;
    if (need === 'deadline') {
      return now < card.dueAt
        ? 'later'
        : stopping(card, 'waiting', {
            code: 'reply_timeout',
            message: 'The lead did not reply in time. A late reply still counts',
          });
    }
    if (dependsOn.length === 0 && need === 'slot') return now < card.dueAt ? 'later' : 'ready';

    const readiness = dependsOn.map((name) => this.#board.readinessOf(this.#board.resolve(name, card)));
    const havePassed = readiness.every((each) => each === 'passed');
    if (need === 'dependency') {
      return havePassed
        ? (state) => (state.reason?.code === 'dependency_failed' ? { type: 'unblocked' } : undefined)
        : 'later';
    }
    const cycle = this.#cycles.get(`${card.folder}~${card.generation}`);
    if (cycle) {
      return stopping(card, 'pending', {
        code: 'dependency_cycle',
        message: `These depend on each other: ${cycle}`,
        cure: 'Retry one of them with other "depends_on".',
      });
    }
    const failed = dependsOn.filter((_, index) => readiness[index] === 'failed');
    if (failed.length > 0) {
      return stopping(card, 'pending', {
        code: 'dependency_failed',
        message: `It depends on ${someOf(failed)}, which did not pass`,
        cure: 'It is queued again by itself when that passes.',
      });
    }
    return havePassed && now >= card.dueAt ? 'ready' : 'later';
  }

  #findCycles(): void {
    const { cards } = this.#board;
    this.#board.hasNewEdges = false;
    const waiting = [...cards.values()].filter(({ need, dependsOn }) => need === 'slot' && dependsOn.length > 0);
    const edges = new Map(
      waiting.map((card) => [card.folder, card.dependsOn.flatMap((name) => this.#board.resolve(name, card) ?? [])]),
    );
    for (const cycle of findCycles(edges)) {
      const words = [...cycle.slice(0, 20), ...(cycle.length > 20 ? ['…'] : []), cycle[0]].join(' -> ');
      for (const folder of cycle) this.#cycles.set(`${folder}~${cards.get(folder)?.generation}`, words);
    }
  }
}

/** The ruling holds only if nothing has happened to the task since its card was read. */
function stopping({ generation }: Card, expected: State['state'], reason: StopReason): Errand['ruling'] {
  return (state) =>
    (state.state === expected || (expected === 'pending' && state.state === 'running')) &&
    state.replies.length === generation
      ? { type: 'stopped', reason }
      : undefined;
}
