import { writeFileSync } from 'node:fs';
import type { Gate } from '../../protocol/evidence.ts';
import { remove } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import type { GateRunner } from '../gate-runner.ts';
import { isConfigPath } from '../integrity/config.ts';
import { isTestPath } from '../integrity/languages.ts';
import { isKnown } from '../known-runs.ts';

/**
 * Remembers which gates worked on an earlier base with the same install, so that a model need not wait while they are
 * tried on its own. An empty file among the baselines marks each.
 */
export class Trials {
  readonly #runner: GateRunner;
  readonly #trustsEarlier: boolean;

  constructor(runner: GateRunner, trustsEarlier: boolean) {
    this.#runner = runner;
    this.#trustsEarlier = trustsEarlier;
  }

  async areAllTrusted(gates: readonly Gate[]): Promise<boolean> {
    for (const gate of gates) if (!(await this.#isTrusted(gate))) return false;
    return true;
  }

  /** What `findTrouble` finds with the gate, or undefined at once if the gate is trusted. */
  async troubleWith<T>(gate: Gate, findTrouble: () => Promise<T | undefined>): Promise<T | undefined> {
    if (await this.#isTrusted(gate)) return undefined;
    const [trouble, mark] = [await findTrouble(), await this.#markOf(gate)];
    if (trouble === undefined) writeFileSync(mark, '');
    else remove(mark);
    return trouble;
  }

  async #isTrusted(gate: Gate): Promise<boolean> {
    return this.#trustsEarlier && isKnown(await this.#markOf(gate));
  }

  async #markOf(gate: Gate): Promise<string> {
    const what = gate.kind === 'test' ? `works on ${await this.#digestSuite()}` : 'works here';
    return this.#runner.cachePath(undefined, gate, [], what);
  }

  /** A command that ran every test may miss one that the user has since added, moved or configured away. */
  async #digestSuite(): Promise<string> {
    const { files } = await surveyProject(this.#runner.workspace.repo, this.#runner.trusted);
    return digest([...files].flatMap(([path, blob]) => (isConfigPath(path) ? blob : isTestPath(path) ? path : [])));
  }
}
