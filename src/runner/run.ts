import type { Logger } from 'pino';
import type { Repo } from '../git/repo.ts';
import { type Config, namedVariables } from '../protocol/config.ts';
import { type Settings, settingsOf } from '../protocol/settings.ts';
import type { State } from '../protocol/state.ts';
import type { AcceptedTask } from '../protocol/task.ts';
import type { CodexSandbox } from '../sandbox/codex/sandbox.ts';
import { type KnownSecret, knownSecrets } from '../sandbox/known-secrets.ts';
import { type Redact, redactor } from '../sandbox/redact.ts';
import { type Home, taskPath } from '../store/home.ts';
import { attachmentsFolder, type KeptAttachment, listAttachments } from '../store/tasks/attachments.ts';
import { attemptPath } from '../store/tasks/attempts.ts';
import type { Claim } from '../system/claim.ts';
import { makeFolder } from '../system/files.ts';
import type { Semaphore } from '../system/semaphore.ts';
import type { TaskEvent } from '../task/events.ts';
import { copyPaths, readCopies } from '../workspace/copies.ts';
import type { Job } from '../workspace/job.ts';
import { repoAt } from '../workspace/open-repo.ts';
import { Ahead } from './ahead.ts';
import type { PromptContext } from './prompts/parts.ts';
import { StateWriter } from './state-writer.ts';
import { Workspaces } from './workspaces.ts';

/** What the agent gives every task. */
export interface Services {
  home: Home;
  config: Config;
  sandbox: CodexSandbox;
  gateSlots: Semaphore;
  log: Logger;
  onEvent(event: TaskEvent, state: State): void;
  onModelHeard(backend: string): void;
  /** Does a phase in this agent's place, as a fleet's hub has its workers do. */
  delegate?: (run: TaskRun) => Promise<TaskEvent | undefined>;
}

/** One task, for as long as this process holds its claim: what the phases are given. Nothing here does I/O when read. */
export class TaskRun {
  readonly services: Services;
  readonly folder: string;
  readonly path: string;
  readonly task: AcceptedTask;
  readonly attachments: KeptAttachment[];
  readonly repo: Repo;
  readonly signal: AbortSignal;
  readonly writer: StateWriter;
  readonly workspaces: Workspaces;
  readonly ahead: Ahead = new Ahead(this);
  /** The patch of a commit that this run has put on its branch. */
  published: { commit: string; patch: string } | undefined;
  readonly #claim: Claim;
  #resolved: { base: unknown; options: unknown; settings: Settings } | undefined;

  constructor(services: Services, folder: string, task: AcceptedTask, state: State, claim: Claim, signal: AbortSignal) {
    this.services = services;
    this.folder = folder;
    this.path = taskPath(services.home, folder);
    this.task = task;
    this.attachments = listAttachments(this.path, task);
    this.repo = repoAt(task.accepted.location, services.config.workspaces_dir, signal);
    this.signal = signal;
    this.#claim = claim;
    this.workspaces = new Workspaces(this.path);
    this.writer = new StateWriter(state, {
      path: this.path,
      lost: claim.lost,
      settingsFor: (of) => this.#settingsFor(of),
      onEvent: (event, after) => services.onEvent(event, after),
      onError: (err) => services.log.warn({ task: state.task_id, err }, 'Could not bring state.json up to date'),
    });
  }

  get state(): State {
    return this.writer.state;
  }

  get settings(): Settings {
    return this.#settingsFor(this.state);
  }

  get promptContext(): PromptContext {
    const { task, attachments, settings, state } = this;
    return { objective: task.prompt, attachments, folder: this.repo.folder, settings, state };
  }

  /** What a workspace needs to run this task's commands. */
  get job(): Job {
    const { home, config, sandbox } = this.services;
    const { settings, repo, signal } = this;
    const onSpawn: Job['supervisor']['onSpawn'] = (child, name) => {
      this.#claim.record(child);
      this.record({ type: 'command_started', name, pid: child.pid });
    };
    const { task_id: taskId, work } = this.state;
    const attachments = attachmentsFolder(this.path);
    return {
      home,
      config,
      sandbox,
      settings,
      repo,
      taskId,
      base: work.base,
      attachments,
      supervisor: { signal, onSpawn },
    };
  }

  /** As `job`, for commands beside the model's. They are ended after a crash, and stay out of the task's state. */
  jobInBackground(signal: AbortSignal): Job {
    return { ...this.job, supervisor: { signal, onSpawn: (child) => this.#claim.record(child) } };
  }

  record(...events: TaskEvent[]): void {
    this.writer.record(events);
  }

  close(): void {
    this.writer.close();
    this.workspaces.release();
  }

  /** The same object until the base or a reply changes it, which is how a workspace knows that it is up to date. */
  #settingsFor({ work: { base }, lead: { options } }: State): Settings {
    if (this.#resolved?.base !== base || this.#resolved.options !== options) {
      this.#resolved = { base, options, settings: settingsOf(this.task, this.services.config, { base, options }) };
    }
    return this.#resolved.settings;
  }
}

/** The folder of the current attempt, made if need be. */
export function attemptFolder({ services, folder, state }: TaskRun): string {
  return makeFolder(attemptPath(services.home, folder, state.attempt));
}

/** Reads the task's `copy` files, for the secrets in them. */
export function readRedactor({ services, repo, settings, task, state }: TaskRun): Redact {
  const leadsWords = JSON.stringify([
    task.prompt,
    settings.acceptance_criteria,
    settings.constraints,
    state.lead.notes,
  ]);
  return redactor(namedVariables(services.config), readCopies(repo, copyPaths(repo, settings.copy)), leadsWords);
}

/** The credentials in the agent's variables and the task's `copy` files, which a commit must not hold. */
export function readKnownSecrets({ services, repo, settings }: TaskRun): KnownSecret[] {
  return knownSecrets(namedVariables(services.config), readCopies(repo, copyPaths(repo, settings.copy)));
}
