import type { Logger } from 'pino';
import type { Spending } from '../backends/backend.ts';
import type { Repo } from '../git/repo.ts';
import { type Config, namedVariables } from '../protocol/config.ts';
import { tokensOf } from '../protocol/evidence.ts';
import { type Settings, settingsOf } from '../protocol/settings.ts';
import { type Base, commitOf, type State, updatedAt } from '../protocol/state.ts';
import type { AcceptedTask } from '../protocol/task.ts';
import type { Sandbox } from '../sandbox/codex/sandbox.ts';
import { type Redact, redactor } from '../sandbox/redact.ts';
import { type Home, taskPath } from '../store/home.ts';
import { noteSpending } from '../store/queue/spending.ts';
import { attemptPath } from '../store/tasks/attempts.ts';
import { appendHistory, writeState } from '../store/tasks/records.ts';
import type { Claim } from '../system/claim.ts';
import { makeFolder } from '../system/files.ts';
import type { Semaphore } from '../system/semaphore.ts';
import { digest } from '../system/text.ts';
import { next, type TaskEvent } from '../task/next.ts';
import { copyPaths, readCopies } from '../workspace/copies.ts';
import type { Job } from '../workspace/job.ts';
import { repoAt } from '../workspace/open-repo.ts';
import { type Lease, takeInPlace, takeLease } from '../workspace/pool.ts';
import { Workspace } from '../workspace/workspace.ts';
import type { PromptContext } from './prompts/parts.ts';

/** What the agent gives every task. */
export interface Services {
  home: Home;
  config: Config;
  sandbox: Sandbox;
  gateSlots: Semaphore;
  log: Logger;
  onTransition(state: State, event: string): void;
  onModelHeard(): void;
  /** Does a phase in this agent's place, as a fleet's hub has its workers do. */
  delegate?: (run: TaskRun) => Promise<TaskEvent | undefined>;
}

const ACTIVITY_DELAY_MS = 250;
const SOON_MS = 100;
/** A crash just after these costs no model call, so they may share a write with the command that follows them. */
const REPEATABLE: TaskEvent['type'][] = ['prepared', 'executed', 'gated'];

/** One task, for as long as this process holds its claim. */
export class TaskRun {
  readonly services: Services;
  readonly folder: string;
  readonly task: AcceptedTask;
  readonly repo: Repo;
  readonly signal: AbortSignal;
  state: State;
  /** The patch of a commit that this run has put on its branch. */
  saved: { commit: string; patch: string } | undefined;
  readonly #claim: Claim;
  readonly #workspaces = new Map<'pooled' | 'in_place', Workspace>();
  #resolved: (Pick<State, 'base' | 'options'> & { settings: Settings }) | undefined;
  #writeTimer: NodeJS.Timeout | undefined;

  constructor(services: Services, folder: string, task: AcceptedTask, state: State, claim: Claim, signal: AbortSignal) {
    this.services = services;
    this.folder = folder;
    this.task = task;
    this.state = state;
    this.repo = repoAt(task.accepted.location, services.config.workspaces_dir, signal);
    this.#claim = claim;
    this.signal = signal;
  }

  get settings(): Settings {
    const { base, options } = this.state;
    if (this.#resolved?.base !== base || this.#resolved.options !== options) {
      this.#resolved = { base, options, settings: settingsOf(this.task, this.services.config, this.state) };
    }
    return this.#resolved.settings;
  }

  get path(): string {
    return taskPath(this.services.home, this.folder);
  }

  get attemptPath(): string {
    return makeFolder(attemptPath(this.services.home, this.folder, this.state.attempt));
  }

  get base(): Base {
    if (!this.state.base) throw new Error('The task has no base before it is prepared');
    return this.state.base;
  }

  /** The task's commit, or its base while it has none. */
  get head(): string {
    return commitOf(this.state) ?? this.base.commit;
  }

  get brief(): PromptContext {
    return { objective: this.task.prompt, folder: this.repo.folder, settings: this.settings, state: this.state };
  }

  get redact(): Redact {
    return redactor(
      namedVariables(this.services.config),
      readCopies(this.repo, copyPaths(this.repo, this.settings.copy)),
      JSON.stringify([
        this.task.prompt,
        this.settings.acceptance_criteria,
        this.settings.constraints,
        this.state.notes,
      ]),
    );
  }

  after(event: TaskEvent): State {
    return next(
      this.state,
      event,
      (state) => settingsOf(this.task, this.services.config, state),
      new Date().toISOString(),
    );
  }

  /** Takes a transition. It is on disk before any command runs or any outcome appears. */
  apply(event: TaskEvent, state = this.after(event)): void {
    if (!REPEATABLE.includes(event.type)) return this.store(state, event.type);
    appendHistory(this.path, state, event.type);
    this.noteSoon(state, SOON_MS);
    this.services.onTransition(state, event.type);
  }

  /** Records a fact that is no transition. */
  note(facts: Partial<State>): void {
    this.store({ ...updatedAt(this.state, new Date().toISOString()), ...facts });
  }

  /** Records facts with the next write. */
  assume(facts: Partial<State>): void {
    this.state = { ...this.state, ...facts };
  }

  /** Shows what is going on, without a write for every word. */
  say(activity: string): void {
    this.noteSoon({ activity }, ACTIVITY_DELAY_MS);
  }

  /** Records facts with the next write, or after `delayMs` if none has come. */
  noteSoon(facts: Partial<State>, delayMs = SOON_MS): void {
    this.assume(facts);
    if (delayMs === SOON_MS) this.#cancelWrite();
    this.#writeTimer ??= setTimeout(() => {
      try {
        this.note({});
      } catch (error) {
        this.services.log.warn({ task: this.state.task_id, err: error }, 'Could not bring state.json up to date');
      }
    }, delayMs);
  }

  /** Counts tokens against the task and the day. The same running total twice counts once. */
  count({ key, tokens }: Spending): void {
    const earlier = this.state.usage[key];
    const total = tokensOf([tokens]);
    noteSpending(this.services.home, digest([this.path, key, total]), total - tokensOf(earlier ? [earlier] : []));
    this.assume({ usage: { ...this.state.usage, [key]: tokens } });
  }

  /** A private checkout, claimed until the run ends. */
  async pooled(): Promise<Workspace> {
    return this.#workspaces.get('pooled') ?? this.adopt('pooled', await takeLease(this.repo));
  }

  /** Where the executor works. */
  async editable(): Promise<Workspace> {
    if (this.settings.workspace !== 'in_place') return this.pooled();
    return (
      this.#workspaces.get('in_place') ?? this.adopt('in_place', await takeInPlace(this.repo, this.path, this.signal))
    );
  }

  adopt(kind: 'pooled' | 'in_place', lease: Lease): Workspace {
    const workspace = new Workspace(lease, this.#job());
    this.#workspaces.set(kind, workspace);
    return workspace;
  }

  /** Frees the workspaces, and drops any write that is still to come. */
  close(): void {
    this.#cancelWrite();
    for (const { lease } of this.#workspaces.values()) lease.claim.release();
    this.#workspaces.clear();
  }

  store(state: State, event?: string): void {
    this.#cancelWrite();
    this.#claim.lost.throwIfAborted();
    writeState(this.path, state, event);
    this.state = state;
    if (event) this.services.onTransition(state, event);
  }

  #cancelWrite(): void {
    clearTimeout(this.#writeTimer);
    this.#writeTimer = undefined;
  }

  #job(): Job {
    const { home, config, sandbox } = this.services;
    return {
      home,
      config,
      sandbox,
      settings: this.settings,
      taskId: this.state.task_id,
      repo: this.repo,
      supervisor: {
        signal: this.signal,
        onSpawn: (child, name) => {
          this.#claim.record(child);
          this.note({ command: { name, pid: child.pid }, activity: `Running ${name}` });
        },
      },
    };
  }
}
