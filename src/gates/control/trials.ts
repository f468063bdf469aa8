import { writeFileSync } from 'node:fs';
import type { Gate } from '../../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../../protocol/format.ts';
import { ageMs, toJson } from '../../system/files.ts';
import { digest } from '../../system/text.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import type { GateRunner, Subject } from '../gate-runner.ts';
import { isConfigPath } from '../integrity/config.ts';
import { isTestPath } from '../integrity/languages.ts';
import { readKnown } from '../known-runs.ts';

/** The user may cure a trouble at any time, so one that shows sooner than this is always looked for again. */
const QUICK_MS = 5000;
const TROUBLE_LIFE_MS = 3_600_000;

/** Which earlier trials count: none, those that found trouble on this base, or also those that a gate passed on any. */
export type Memory = 'none' | 'troubles' | 'all';

/** What is asked of a gate. One command may be asked both, as CI's check and as the detected gate that comes back. */
export interface Question {
  gate: Gate;
  asks: 'is fit' | 'is installed';
}

interface Trial<T> {
  base: string;
  tookMs: number;
  trouble?: T;
}

/** Remembers how each gate's last trial went with this install, so that a model need not wait for another. */
export class Trials {
  readonly #runner: GateRunner;
  readonly #base: string;
  readonly #memory: Memory;

  constructor(runner: GateRunner, base: Subject, memory: Memory) {
    this.#runner = runner;
    this.#base = base.commit;
    this.#memory = memory;
  }

  /** `fine` if all these gates are trusted to work, and `quick` if no trial of them will take long. */
  async foresee(questions: readonly Question[]): Promise<'fine' | 'quick' | 'slow'> {
    const trials = await Promise.all(questions.map((question) => this.#recall(question)));
    if (trials.includes(undefined)) return 'slow';
    return trials.some((trial) => trial?.trouble) ? 'quick' : 'fine';
  }

  /** What `findTrouble` finds with the gate, unless an earlier trial can say. */
  async troubleWith<T>(question: Question, findTrouble: () => Promise<T | undefined>): Promise<T | undefined> {
    const known = await this.#recall<T>(question);
    if (known && (!known.trouble || known.tookMs >= QUICK_MS)) return known.trouble;
    const began = Date.now();
    const trouble = await findTrouble();
    const trial: Trial<T> = { base: this.#base, tookMs: Date.now() - began, trouble };
    writeFileSync(await this.#pathOf(question), toJson({ schema_version: SCHEMA_VERSION, ...trial }));
    return trouble;
  }

  async #recall<T>(question: Question): Promise<Trial<T> | undefined> {
    if (this.#memory === 'none') return undefined;
    const path = await this.#pathOf(question);
    const trial = readKnown<Trial<T>>(path);
    const counts = trial?.trouble ? trial.base === this.#base && ageMs(path) < TROUBLE_LIFE_MS : this.#memory === 'all';
    return counts ? trial : undefined;
  }

  async #pathOf({ gate, asks }: Question): Promise<string> {
    const what = gate.kind === 'test' ? `${asks} for ${await this.#digestSuite()}` : asks;
    return this.#runner.cachePath(undefined, gate, [], what);
  }

  /** A command that ran every test may miss one that the user has since added, moved or configured away. */
  async #digestSuite(): Promise<string> {
    const { files } = await surveyProject(this.#runner.workspace.repo, this.#runner.trusted);
    return digest([...files].flatMap(([path, blob]) => (isConfigPath(path) ? blob : isTestPath(path) ? path : [])));
  }
}
