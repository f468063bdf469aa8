import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listModified, restore } from '../git/checkout.ts';
import { treeOf } from '../git/repo.ts';
import type { Gate } from '../protocol/evidence.ts';
import { SCHEMA_VERSION } from '../protocol/format.ts';
import { numbered, safeName } from '../protocol/names.ts';
import { withClaim } from '../system/claim.ts';
import { requireSpace } from '../system/disk.ts';
import { statOf, toJson } from '../system/files.ts';
import type { Exit } from '../system/process/supervise.ts';
import { provision, type Provisioned } from '../workspace/install/provision.ts';
import { eraseServiceData, withServices } from '../workspace/services/services.ts';
import { inTurn } from '../workspace/services/turns.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { type GateRun, readRun } from './gate-run.ts';
import { knownPath, readKnown } from './known-runs.ts';
import { gateKey, mayBuild } from './names.ts';
import { KeptBuild } from './probes/kept-build.ts';

/** A commit to run gates on. `gate` labels the one being judged; the label also names its logs. */
export interface Subject {
  commit: string;
  label: 'gate' | 'base' | 'early-base' | 'tip' | 'proof' | 'base-checks' | 'base-config' | 'broken' | 'kept-build';
}

const VARIANTS: Subject['label'][] = ['proof', 'base-checks', 'base-config', 'broken', 'kept-build'];
/** Stands among the names of the gates that have run, and is no gate's. */
const KEPT_BUILD = '';

/** Runs gates on any commit in one workspace, and sees to it that each finds that commit, installed and built. */
export class GateRunner {
  readonly workspace: Workspace;
  /** The user's own commit under those that it loads. */
  readonly trusted: string;
  /** The folder that its logs go to. */
  readonly logs: string;
  /** Tracked files that one gate rewrote before another ran. */
  readonly rewritten = new Set<string>();
  /** Puts such files back before each gate. */
  undoesRewrites = false;
  /** The files that a probe may swap. With this set, the builds of the commit being judged are kept for the probes. */
  swappable: readonly string[] | undefined;
  readonly #madeLogs = new Set<string>();
  #current: { commit: string; provisioned: Provisioned; ran: Set<string>; isUsed?: boolean } | undefined;
  #build: KeptBuild | undefined;

  constructor(workspace: Workspace, trusted: string, logs: string) {
    this.workspace = workspace;
    this.trusted = trusted;
    this.logs = logs;
  }

  /** Makes the workspace hold nothing but the commit and its dependencies. */
  async load({ commit, label }: Subject, keep?: readonly string[]): Promise<Provisioned> {
    this.#current = this.#build = undefined;
    const provisioned = await provision(
      this.workspace,
      {
        commit,
        trusted: this.trusted,
        log: this.#freshLog(`${label}-install`),
        isVariant: VARIANTS.includes(label),
        keep,
      },
      'gates',
    );
    this.#current = { commit, provisioned, ran: new Set() };
    return provisioned;
  }

  /** Loads the commit to judge. If its lockfiles are out of date, `commitTree` makes the one that takes its place. */
  async loadWithLockfiles(
    commit: string,
    commitTree: (tree: string) => Promise<string>,
  ): Promise<{ subject: Subject; loaded: Provisioned }> {
    const given: Subject = { commit, label: 'gate' };
    const loaded = await this.load(given);
    if (!loaded.updatedTree) return { subject: given, loaded };
    const subject = { ...given, commit: await commitTree(loaded.updatedTree) };
    return { subject, loaded: await this.load(subject) };
  }

  /** Runs `gate`, after those of the `earlier` gates that may build something and have not run on this checkout. */
  async run(subject: Subject, gate: Gate, earlier: readonly Gate[]): Promise<GateRun> {
    const isControl = subject.label !== 'gate';
    // A run to compare with must not find what a later gate has left, such as the output of a build.
    const isAhead = (name: string): boolean => ![...earlier, gate].some((it) => it.name === name);
    if (this.#current?.commit !== subject.commit || (isControl && [...this.#current.ran].some(isAhead))) {
      await this.load(subject);
    }
    const needed = this.#neededOf(earlier);
    const ran = this.#current?.ran ?? new Set();
    // A gate that runs again must not find the data that it, or a later gate, left in the services.
    if (
      this.workspace.settings.services.length > 0 &&
      [...ran].some((name) => !earlier.some((it) => it.name === name))
    ) {
      await eraseServiceData(this.workspace);
      ran.clear();
    }
    for (const [index, each] of needed.entries()) {
      if (ran.has(each.name)) continue;
      const run = await this.#runOne(subject, each);
      if (isControl) await this.remember(subject, each, needed.slice(0, index), run);
    }
    return this.#runOne(subject, gate);
  }

  /** What the `earlier` gates built on the commit being judged, if that is still all there is to their work. */
  keptBuild(earlier: readonly Gate[]): KeptBuild | undefined {
    // An install's scripts build too, and a service's data or a tracked file may hold a part of a build.
    const isApart = !this.#current?.provisioned.generates && this.workspace.settings.services.length === 0;
    return isApart && this.rewritten.size === 0 && this.#build?.isOutputOf(earlier) ? this.#build : undefined;
  }

  /**
   * Runs a gate on a variant with the output of the kept build. Undefined if that has not survived the checkout, or if the
   * gate did not open all the files in `mustRead`.
   */
  async runOnKeptBuild(
    variant: Subject,
    gate: Gate,
    earlier: readonly Gate[],
    mustRead: readonly string[] = [],
  ): Promise<GateRun | undefined> {
    const build = this.#build;
    const { failed } = await this.load(variant, build?.output);
    this.#build = build;
    // The checkout is not what a plain run of the variant would find.
    this.#current?.ran.add(KEPT_BUILD);
    if (failed || !build?.isOutputOf(earlier)) return undefined;
    const { result, unread } = await build.watch(mustRead, () => this.#runOne(variant, gate));
    return unread.length === 0 ? result : undefined;
  }

  /** The gates that may leave something for a later one. With services, a test may leave data. */
  #neededOf(earlier: readonly Gate[]): Gate[] {
    const hasServices = this.workspace.settings.services.length > 0;
    return earlier.filter((gate) => mayBuild(gate) || (hasServices && gate.kind === 'test'));
  }

  /** As `run`, but what is already known of this tree and these commands is not found out again. */
  baseline(subject: Subject, gate: Gate, earlier: readonly Gate[]): Promise<GateRun> {
    return this.#share(subject, gate, earlier, () => true);
  }

  /** As `baseline`, but a known run counts only if it saw the base's branch where it is now. */
  runOnce(subject: Subject, gate: Gate, earlier: readonly Gate[]): Promise<GateRun> {
    return this.#share(subject, gate, earlier, ({ against }) => against === this.workspace.base?.commit);
  }

  /** A run that is under way in any process is waited for. If it leaves no result, this runner makes its own. */
  async #share(
    subject: Subject,
    gate: Gate,
    earlier: readonly Gate[],
    fits: (run: GateRun) => boolean,
  ): Promise<GateRun> {
    const path = await this.cachePath(subject, gate, earlier, 'run');
    const known = (): GateRun | undefined => [readKnown<GateRun>(path)].find((run) => run && fits(run));
    const make = async (): Promise<GateRun> => known() ?? this.runAndRemember(subject, gate, earlier);
    return known() ?? withClaim(`${path}.claims`, this.workspace.supervisor.signal, make);
  }

  async runAndRemember(subject: Subject, gate: Gate, earlier: readonly Gate[]): Promise<GateRun> {
    const run = await this.run(subject, gate, earlier);
    await this.remember(subject, gate, earlier, run);
    return run;
  }

  /** Whether this runner made the run, and did not recall it from an earlier one. */
  hasMade({ log }: GateRun): boolean {
    return this.#madeLogs.has(log);
  }

  async remember(subject: Subject, gate: Gate, earlier: readonly Gate[], run: GateRun): Promise<void> {
    // A run that was killed, or could not start, says nothing about the commit.
    const isLacking = Object.values(run.obstacles).some(Boolean) || run.hidden.length > 0;
    if (run.exitCode === null || run.exitCode > 128 || isLacking) return;
    writeFileSync(
      await this.cachePath(subject, gate, earlier, 'run'),
      toJson({ schema_version: SCHEMA_VERSION, ...run }),
    );
  }

  async recall(subject: Subject, gate: Gate, earlier: readonly Gate[]): Promise<GateRun | undefined> {
    return readKnown<GateRun>(await this.cachePath(subject, gate, earlier, 'run'));
  }

  async #runOne(subject: Subject, gate: Gate): Promise<GateRun> {
    const [{ label }, { name }] = [subject, gate];
    if (label === 'gate' && this.#current?.isUsed) {
      if (this.undoesRewrites) await restore(this.workspace.checkout, this.#current.commit);
      else for (const path of await listModified(this.workspace.checkout)) this.rewritten.add(path);
    }
    const log = this.#freshLog(`${label}-${safeName(name)}`);
    this.#madeLogs.add(log);
    const script = {
      name: label === 'gate' ? name : `${name} (${label})`,
      command: await withServices(this.workspace, gate),
      log,
      timeoutSeconds: gate.timeout_seconds,
    };
    const began = Date.now();
    const execute = (): Promise<Exit> => inTurn(this.workspace, () => this.workspace.run('gate', script, gate.env));
    if (label === 'gate' && this.swappable && !this.#current?.isUsed) {
      this.#build = new KeptBuild(this.workspace, this.swappable);
    }
    const exit = await (label === 'gate' && this.#build ? this.#build.observe(gate, execute) : execute());
    // A gate that failed for want of disk says nothing about the work.
    if (exit.exitCode !== 0) requireSpace(this.workspace.tree);
    if (this.#current) this.#current.isUsed = true;
    this.#current?.ran.add(name);
    return readRun(this.workspace, subject.commit, gate, { exit, log, began });
  }

  /** Where to keep what is known of a gate on a commit's tree, or without a subject on any tree. */
  async cachePath(subject: Subject | undefined, gate: Gate, earlier: readonly Gate[], what: string): Promise<string> {
    const tree = subject && (await treeOf(this.workspace.repo, subject.commit));
    const commands = [...this.#neededOf(earlier), gate].map(gateKey);
    return knownPath(this.workspace, this.trusted, { what, tree, commands });
  }

  #freshLog(name: string): string {
    for (let number = 1; ; number++) {
      const path = join(this.logs, `${numbered(name, number)}.log`);
      if (!statOf(path)) return path;
    }
  }
}
