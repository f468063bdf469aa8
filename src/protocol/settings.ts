import { messageOf } from '../system/errors.ts';
import { isWithin } from '../system/files.ts';
import { BACKEND_RUNS, type BackendConfig, type Config, type Delivery } from './config.ts';
import type { Criterion, Options } from './options.ts';
import type { Base, Facts } from './state.ts';
import { invalidTask } from './task.ts';

const DEFAULTS = {
  workspace: 'isolated',
  reasoning_effort: 'high',
  sandbox: 'workspace-write',
  network: false,
  stall_seconds: 300,
  timeout_seconds: 3600,
  copy: [],
  env: {},
  services: [],
  acceptance_criteria: [],
  constraints: [],
  non_goals: [],
  scope: {},
  plan: 'none',
  review: 'auto',
  executor: 'codex',
  fallback: [],
  require_approval: [],
  allow: [],
  proof: true,
  depends_on: [],
  integrate: true,
  priority: 0,
} satisfies Options;

/** A task's options once every source has had its say. */
export type Settings = Options & Required<Pick<Options, keyof typeof DEFAULTS>>;

/** Later wins: what was detected, the config's defaults, `.intray.json`, the config's `repos`, the task, its replies. */
export function settingsOf(
  task: Options & { repo: string },
  config: Config,
  state?: { base: Base | null; options: Options },
): Settings {
  const byPath = reposOver(task.repo, config).map(
    ({ allow_read: _paths, concurrency: _limit, deliver: _how, remote: _remote, forge: _forge, ...options }) => options,
  );
  const settings: Settings = Object.assign(
    {},
    DEFAULTS,
    state?.base?.detected,
    config.defaults,
    state?.base?.project,
    ...byPath,
    task,
    state?.options,
  );
  // CI's gates count on its variables. Without its services, their addresses could lead to the user's own servers.
  const detected = state?.base?.detected;
  if (detected?.services?.some((service) => !settings.services.includes(service))) {
    if (settings.env === detected.env) settings.env = {};
  } else if (detected && !settings.gates) settings.env = { ...detected.env, ...settings.env };
  const known = ['none', 'auto', 'codex', 'claude', 'lead', ...Object.keys(config.backends)];
  const spelled = (given: string): string =>
    known.includes(given) ? given : (known.find((name) => name.toLowerCase() === given.toLowerCase()) ?? given);
  for (const role of ['plan', 'review', 'executor'] as const) settings[role] = spelled(settings[role]);
  settings.fallback = settings.fallback.map(spelled);
  // A change to the config cannot move a task that has begun.
  if (state?.base) settings.workspace = state.base.in_place ? 'in_place' : 'isolated';
  settings.reasoning_effort = settings.reasoning_effort.toLowerCase();
  if (/^working[-_ ]?tree$/i.test(settings.base ?? '')) settings.base = 'working-tree';
  // Such work may only seem to clash, until the user commits what it is built on. A resolution would commit that for them.
  if (settings.base === 'working-tree') settings.integrate = false;
  return settings;
}

/** The settings of a task that has been accepted. */
export function settingsAt(task: Options & { repo: string }, config: Config, { work, lead }: Facts): Settings {
  return settingsOf(task, config, { base: work.base, options: lead.options });
}

/** The paths that the config opens to a folder's tasks. No task or project file can add to them. */
export function allowedReads(folder: string, config: Config): string[] {
  return [config, ...reposOver(folder, config)].flatMap(({ allow_read = [] }) => allow_read);
}

/** How a folder's passed work is delivered. */
export function deliveryOf(folder: string, config: Config): Required<Delivery> {
  const entries = reposOver(folder, config);
  const last = <Key extends keyof Delivery>(key: Key): Delivery[Key] => entries.findLast((entry) => entry[key])?.[key];
  return { deliver: last('deliver') ?? 'branch', remote: last('remote') ?? 'origin', forge: last('forge') ?? {} };
}

/** The config's entries for a folder, outermost first. */
function reposOver(folder: string, { repos }: Config): Config['repos'][string][] {
  return Object.entries(repos)
    .filter(([path]) => isWithin(folder, path))
    .toSorted(([a], [b]) => a.length - b.length)
    .map(([, options]) => options);
}

/** Refuses what the config does not permit or define. */
export function checkSettings(settings: Settings, config: Config): void {
  const executor = checkBackends(settings, config);
  checkFallbacks(settings, config);
  if (settings.require_approval.includes('plan') && settings.plan === 'none') {
    throw invalidTask('require_approval: "plan" needs a planner; set "plan" to "codex", "lead" or a backend');
  }
  if (config.allow_full_access) return;
  if (settings.sandbox === 'danger-full-access') {
    throw invalidTask('sandbox: "danger-full-access" needs allow_full_access in the config');
  }
  if (BACKEND_RUNS[executor.type] === 'unsandboxed') {
    throw invalidTask(
      `executor: a "${executor.type}" backend runs outside the sandbox, and needs allow_full_access in the config`,
    );
  }
}

/** A fallback may come to execute, so it is held to all that an executor is. */
function checkFallbacks(settings: Settings, config: Config): void {
  for (const name of settings.fallback) {
    try {
      checkSettings({ ...settings, executor: name, fallback: [] }, config);
    } catch (error) {
      if (!messageOf(error).startsWith('executor: ')) throw error;
      throw invalidTask(messageOf(error).replace('executor', () => `fallback "${name}"`));
    }
  }
}

/** Refuses a name that means no backend, and returns the executor. */
export function checkBackends(settings: Settings, config: Config): BackendConfig {
  if (!['none', 'lead'].includes(settings.plan)) backendNamed(settings.plan, config, 'plan');
  if (!['none', 'auto', 'lead'].includes(settings.review)) backendNamed(settings.review, config, 'review');
  for (const name of settings.fallback) backendNamed(name, config, 'fallback');
  const executor = backendNamed(settings.executor, config, 'executor');
  if (BACKEND_RUNS[executor.type] === 'remote') {
    throw invalidTask(`executor: an "${executor.type}" backend cannot edit files`);
  }
  return executor;
}

/** The names of all the backends that may be shown the task's code. */
export function backendsOf({ plan, executor, review, fallback }: Settings): string[] {
  const readers = [plan, review].filter((name) => !['none', 'auto', 'lead'].includes(name));
  return [...new Set([executor, ...readers, ...fallback])];
}

/** Codex and Claude Code plan and review in the sandbox even for a task with full access. */
export function needsSandbox({ sandbox, plan, review, executor, fallback }: Settings, config: Config): boolean {
  const named = [plan, review === 'auto' ? executor : review].filter((name) => name !== 'none' && name !== 'lead');
  const readers = named.length > 0 ? [...named, ...fallback] : [];
  return (
    sandbox !== 'danger-full-access' ||
    readers.some((name) => BACKEND_RUNS[backendNamed(name, config, 'review').type] === 'sandboxed')
  );
}

export function backendNamed(name: string, config: Config, field: string): BackendConfig {
  const backend = Object.hasOwn(config.backends, name) ? config.backends[name] : undefined;
  if (backend) return backend;
  if (name === 'codex' || name === 'claude') return { type: name };
  const known = new Set(['codex', 'claude', ...Object.keys(config.backends)]);
  throw invalidTask(`${field}: the config defines no backend "${name}" (it has ${[...known].join(', ')})`);
}

/** Gives each criterion an id that no earlier one has. */
export function numberCriteria(criteria: Settings['acceptance_criteria']): Criterion[] {
  const drafts = criteria.map((item) => (typeof item === 'string' ? { id: undefined, text: item } : item));
  const reserved = new Set(drafts.map(({ id }) => id?.toUpperCase()));
  const used = new Set<string>();
  let number = 1;
  return drafts.map(({ id, text }) => {
    if (id === undefined || used.has(id.toUpperCase())) {
      while (reserved.has(`AC${number}`)) number++;
      id = `AC${number++}`;
    }
    used.add(id.toUpperCase());
    return { id, text };
  });
}
