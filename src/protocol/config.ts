import { availableParallelism } from 'node:os';
import * as z from 'zod';
import { FILE_HEADER, Options, word } from './options.ts';

const BackendConfig = z.discriminatedUnion('type', [
  z.strictObject({ type: z.enum(['codex']), model: word.optional(), reasoning_effort: word.optional() }),
  z.strictObject({
    type: z.enum(['claude']),
    model: word.optional(),
    reasoning_effort: word.optional(),
    bin: word.optional().describe('The Claude Code program. Default: "claude"'),
  }),
  z.strictObject({
    type: z.enum(['openai']),
    model: word,
    reasoning_effort: word.optional(),
    conversation: word.optional().describe('The id of a lasting conversation'),
    base_url: z.url({ protocol: /^https?$/ }).optional(),
    api_key_env: word.default('OPENAI_API_KEY'),
  }),
  z.strictObject({ type: z.enum(['command']), command: z.array(z.string()).min(1) }),
]);
export type BackendConfig = z.output<typeof BackendConfig>;

/** Where each kind of backend acts. One that is `remote` cannot edit files, and an `unsandboxed` executor needs full access. */
export const BACKEND_RUNS: Record<BackendConfig['type'], 'sandboxed' | 'unsandboxed' | 'remote'> = {
  codex: 'sandboxed',
  claude: 'sandboxed',
  command: 'unsandboxed',
  openai: 'remote',
};

const SharedOptions = Options.omit({ depends_on: true });
const paths = z.array(word).describe('More paths that sandboxed commands may read');
const concurrency = z.int().min(1).max(1024);

/** Only the config can turn pull requests on, or say where a token goes. */
const Delivery = z
  .object({
    deliver: z.enum(['branch', 'pull_request']).describe('Default: "branch"'),
    remote: word.describe('The git remote of the forge. Default: "origin"'),
    forge: z
      .strictObject({
        type: z
          .enum(['github', 'gitea'])
          .describe('Default: "github" for github.com, and otherwise "gitea", which is also Forgejo'),
        api_url: z.url({ protocol: /^https?$/ }).describe("Default: from the remote's address"),
        token_env: word.describe('Default: GITHUB_TOKEN or GITEA_TOKEN'),
      })
      .partial(),
  })
  .partial();
export type Delivery = z.output<typeof Delivery>;

const Hook = z.union([word, z.array(z.string()).min(1)]).optional();

export const Config = z.strictObject({
  ...FILE_HEADER,
  concurrency: concurrency.default(4),
  gate_concurrency: z
    .int()
    .min(1)
    .default(() => Math.max(1, Math.floor(availableParallelism() / 2))),
  codex_bin: word.default('codex'),
  workspaces_dir: word.optional(),
  allow_full_access: z.boolean().default(false),
  defaults: SharedOptions.default({}),
  repos: z
    .record(
      z.string(),
      SharedOptions.extend({ allow_read: paths.optional(), concurrency: concurrency.optional(), ...Delivery.shape }),
    )
    .default({}),
  allow_read: paths.default([]),
  mcp_servers: z.array(word).default([]).describe('The servers of your Codex config that tasks may use'),
  setup_env: z.array(word).default([]),
  pass_env: z.array(word).default([]),
  backends: z.record(z.string(), BackendConfig).default({}),
  hooks: z.strictObject({ report: Hook, escalation: Hook, request: Hook, drained: Hook }).default({}),
  progress_url: z.url({ protocol: /^https?$/ }).optional(),
  daily_max_tokens: z.int().positive().optional(),
  retention_days: z.number().min(0).default(30),
});
/** The config with its paths made absolute. */
export type Config = z.output<typeof Config> & { workspaces_dir: string };

/** The variables that the config names, any of which may hold a secret. */
export function namedVariables({ setup_env, pass_env, backends, repos }: Config): string[] {
  const keys = Object.values(backends).flatMap((backend) => (backend.type === 'openai' ? backend.api_key_env : []));
  return [...setup_env, ...pass_env, ...keys, ...Object.values(repos).flatMap(({ forge }) => forge?.token_env ?? [])];
}
