import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { ancestors } from '../../ecosystems/sources.ts';
import { isObject } from '../../protocol/reading/lenient.ts';
import { setting } from '../../sandbox/codex/profile.ts';
import type { Environment } from '../../sandbox/environment.ts';
import { codexHome } from '../../sandbox/user-folders.ts';
import { Fault, messageOf, QueueFault } from '../../system/errors.ts';
import { expandPath, readText } from '../../system/files.ts';
import { oneLine, shellQuote } from '../../system/text.ts';

type Table = Record<string, unknown>;

/** What a task takes from the user's Codex config: the model, the login, instructions, and what they opted out of. */
const TAKEN = {
  model: [
    'model',
    'model_context_window',
    'model_auto_compact_token_limit',
    'model_verbosity',
    'model_reasoning_summary',
  ],
  provider: ['model_provider', 'openai_base_url', 'chatgpt_base_url', 'service_tier', 'tool_output_token_limit'],
  login: [
    'cli_auth_credentials_store',
    'mcp_oauth_credentials_store',
    'forced_login_method',
    'forced_chatgpt_workspace_id',
  ],
  instructions: [
    'instructions',
    'developer_instructions',
    'compact_prompt',
    'project_doc_fallback_filenames',
    'project_doc_max_bytes',
    'include_permissions_instructions',
    'include_environment_context',
  ],
  optOuts: ['analytics', 'feedback', 'check_for_update_on_startup'],
};
const TAKEN_PATHS = ['model_instructions_file', 'model_catalog_json', 'sqlite_home'];
const TAKEN_FEATURES = ['secret_auth_storage', 'respect_system_proxy'];
/** Tools and instructions that a small model has no room for. They are taken only where the user turned them off. */
const TAKEN_IF_OFF = {
  agents: ['enabled'],
  skills: ['include_instructions'],
  features: ['goals', 'view_image', 'sleep_tool'],
};
/** Codex has these on by default, most of them only under a ChatGPT login. Each acts outside the sandbox. */
const FEATURES_OFF = [
  'apps',
  'plugins',
  'remote_plugin',
  'hooks',
  'image_generation',
  'browser_use',
  'computer_use',
  'tool_suggest',
  'skill_mcp_dependency_install',
];

/** How Codex is started with only the harmless part of the user's config. */
export interface CodexSetup {
  flags: string[];
  /** Secrets from the config, which would show in `ps` if they were flags. */
  env: Environment;
  /** The names of the files that hold a project's instructions, best first. */
  instructionFiles: string[];
}

export function readCodexSetup(
  servers: readonly string[],
  { mayBrowse, project }: { mayBrowse: boolean; project?: Table },
): CodexSetup {
  const config = { ...readToml(join(codexHome(), 'config.toml'), QueueFault), ...project };
  const env: Environment = {};
  const hide = (secret: unknown): string => {
    const name = `INTRAY_SECRET_${Object.keys(env).length}`;
    env[name] = String(secret);
    return name;
  };
  const providerName = String(config.model_provider);
  const provider = tableAt(config.model_providers)[providerName];
  const off = (table: keyof typeof TAKEN_IF_OFF): Table =>
    Object.fromEntries(
      TAKEN_IF_OFF[table].filter((key) => tableAt(config[table])[key] === false).map((key) => [key, false]),
    );
  // Without summaries Codex emits nothing while the model thinks.
  const { model_reasoning_summary: summary = 'auto', ...plain } = pick(config, Object.values(TAKEN).flat());
  const search = mayBrowse ? config.web_search : 'disabled';
  const taken: Table = {
    ...plain,
    ...mapValues(pick(config, TAKEN_PATHS), (path) => expandPath(String(path), codexHome())),
    agents: off('agents'),
    skills: off('skills'),
    features: {
      ...off('features'),
      ...pick(tableAt(config.features), TAKEN_FEATURES),
      ...Object.fromEntries(FEATURES_OFF.map((name) => [name, false])),
    },
    otel: Object.fromEntries(Object.entries(tableAt(config.otel)).filter(([, value]) => value === 'none')),
    ...(isObject(provider) && { model_providers: { [providerName]: providerSettings(provider, hide) } }),
    mcp_servers: Object.fromEntries(servers.map((name) => [name, serverSettings(config, name, hide)])),
    notify: [],
  };
  const flags = Object.entries(taken).flatMap(([key, value]) => (value === undefined ? [] : setting(key, value)));
  // A rule that allows a command has Codex run it outside the sandbox.
  return {
    flags: [
      '--ignore-user-config',
      '--ignore-rules',
      `--reasoning-summary=${String(summary)}`,
      ...(typeof search === 'string' ? [`--web-search=${search}`] : []),
      ...flags,
    ],
    env,
    instructionFiles: instructionFilesOf(config),
  };
}

/** What a project's own `.codex/config.toml` files say of the model and its instructions. As in Codex, only if trusted. */
export function readProjectSetup(root: string, folder: string): { settings: Table; instructionFiles: string[] } {
  const user = readToml(join(codexHome(), 'config.toml'), QueueFault);
  const folders = ancestors(folder)
    .toReversed()
    .map((above) => join(root, above));
  const isTrusted = (path: string): boolean =>
    (tableAt(tableAt(user.projects)[path]).trust_level ?? tableAt(tableAt(user.projects)[root]).trust_level) ===
    'trusted';
  const layers = folders.filter(isTrusted).map((path) => readToml(join(path, '.codex/config.toml'), Fault));
  const settings = pick(Object.assign({}, ...layers), [...TAKEN.model, ...TAKEN.instructions]);
  return { settings, instructionFiles: instructionFilesOf({ ...user, ...settings }) };
}

function instructionFilesOf({ project_doc_fallback_filenames: fallbacks }: Table): string[] {
  const names = [fallbacks].flat().filter((name) => typeof name === 'string');
  return ['AGENTS.override.md', 'AGENTS.md', ...names.filter((name) => !name.includes('/'))];
}

/** A mistake in the user's file stops the queue; one in a project's stops only its tasks. */
function readToml(path: string, Failure: typeof Fault | typeof QueueFault): Table {
  try {
    return parse(readText(path) ?? '');
  } catch (error) {
    // The rest of the message quotes the file, which may hold a key.
    throw new Failure('invalid_config', `${path}: ${oneLine(messageOf(error).split('\n')[0] ?? '')}`, 'Mend it.');
  }
}

function providerSettings(
  { experimental_bearer_token: token, auth, ...rest }: Table,
  hide: (secret: unknown) => string,
): Table {
  return {
    ...withHiddenHeaders(rest, hide),
    ...(token !== undefined && { env_key: rest.env_key ?? hide(token) }),
    ...(isObject(auth) && { auth: { ...auth, cwd: folderOf(auth, codexHome()) } }),
  };
}

function serverSettings(config: Table, name: string, hide: (secret: unknown) => string): Table {
  const server = tableAt(config.mcp_servers)[name];
  if (!isObject(server)) {
    const message = `mcp_servers: ${join(codexHome(), 'config.toml')} defines no server "${name}"`;
    throw new Fault('invalid_config', message, 'Add it with `codex mcp add`, or take it out of intray.config.json.');
  }
  const { command, args = [], env, env_vars = [], ...rest } = server;
  if (command === undefined) return { ...withHiddenHeaders(server, hide), enabled: true };
  const hidden = Object.entries(tableAt(env)).map(([variable, value]) => [shellQuote(variable), hide(value)]);
  const script = `exec env ${hidden.map(([variable, from]) => `${variable}="$${from}" `).join('')}"$@"`;
  return {
    ...rest,
    enabled: true,
    command: '/bin/sh',
    args: ['-c', script, name, command, args].flat(),
    env_vars: [env_vars, 'INTRAY_TASK_ID', ...hidden.map(([, from]) => from)].flat(),
    cwd: folderOf(server, homedir()),
  };
}

/** Left to itself Codex starts a program in the workspace, where `npx` or `python -m` would find a model's code. */
function folderOf({ cwd }: Table, from: string): string {
  return expandPath(typeof cwd === 'string' ? cwd : '.', from);
}

function withHiddenHeaders({ http_headers, ...rest }: Table, hide: (secret: unknown) => string): Table {
  if (!isObject(http_headers)) return rest;
  return { ...rest, env_http_headers: { ...mapValues(http_headers, hide), ...tableAt(rest.env_http_headers) } };
}

function tableAt(value: unknown): Table {
  return isObject(value) ? value : {};
}

function pick(table: Table, keys: readonly string[]): Table {
  return Object.fromEntries(Object.entries(table).filter(([key]) => keys.includes(key)));
}

function mapValues(table: Table, change: (value: unknown) => unknown): Table {
  return Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value)]));
}
