import * as z from 'zod';

const text = z.string().trim().min(1, 'must not be empty');
/** Text that becomes an argument or a variable, where a NUL cannot be passed. */
export const word = text.max(100_000).refine((value) => !value.includes('\0'), 'must not hold a NUL character');
const seconds = z.number().positive().max(2_000_000);
const relativePath = word.refine(
  (path) => !/^[/~]/.test(path) && !path.split('/').some((part) => part === '..' || part === '.git'),
  'must be a relative path inside the repository',
);
const host = text
  .toLowerCase()
  .refine(
    (name) => /^(\*\.)?[a-z\d_-]+(\.[a-z\d_-]+)+$/.test(name),
    'must be true, false or host names such as api.example.com or *.example.com, with no scheme, port or path',
  )
  .refine((name) => name !== '127.0.0.1', "is the sandbox's own loopback; only true opens this machine's");
const isoTime = text.refine(isIsoTime, 'must be an ISO time such as 2027-01-31T22:00 or 2027-01-31T22:00:00Z');

export const Scope = z.strictObject({ allow: z.array(word).optional(), deny: z.array(word).optional() });
export type Scope = z.output<typeof Scope>;

export const Criterion = z.strictObject({ id: text, text });
export type Criterion = z.output<typeof Criterion>;

export const GateKind = z.enum(['typecheck', 'build', 'test', 'lint', 'other']);
export type GateKind = z.output<typeof GateKind>;

/** Whether ".." leaves the repository depends on the task's folder, and is checked when that is known. */
const gateFolder = word.refine(
  (path) => !/^[/~]/.test(path) && !path.split('/').includes('.git'),
  "must be a path inside the repository, relative to the task's folder",
);
/** A name goes into a shell's `export` unquoted. intray's own variables mark a task and its processes. */
const variables = z.record(
  z.string().regex(/^(?!INTRAY_)[A-Za-z_]\w*$/),
  z
    .string()
    .max(100_000)
    .refine((value) => !value.includes('\0'), 'must not hold a NUL character'),
  {
    error: ({ code }) =>
      code === 'invalid_key'
        ? 'must be a name of letters, digits and _ that starts with neither a digit nor INTRAY_'
        : undefined,
  },
);

const GateSpec = z.union([
  word,
  z.strictObject({
    name: word.optional(),
    command: word,
    kind: GateKind.optional().describe('Default: from its name, or the programs that it runs'),
    cwd: gateFolder.optional().describe("Where it runs, from the task's folder"),
    env: variables.optional().describe('Variables for this gate alone'),
    timeout_seconds: seconds.optional(),
  }),
]);
export type GateSpec = z.output<typeof GateSpec>;

export const Service = z.union(
  [
    z.enum(['postgres', 'redis']),
    z.strictObject({
      name: word,
      command: word.describe('Runs the server in the foreground'),
      ready: word.describe('A command that succeeds once it is up').optional(),
      env: variables.optional().describe('Variables for it, and for the commands that use it'),
    }),
  ],
  {
    error:
      'must be "postgres" or "redis", with no version, or an object with the "name" and "command" of another server',
  },
);
export type Service = z.output<typeof Service>;

/** Everything about a task that the config, or a reply, may also set. */
export const Options = z
  .strictObject({
    base: word.describe('A git ref, or "working-tree". Default: the branch checked out at acceptance'),
    workspace: z.enum(['isolated', 'in_place']).describe('"in_place" edits the folder itself'),
    model: word.describe("Default: Codex's own"),
    reasoning_effort: word.describe('Default: "high"'),
    sandbox: z.enum(['workspace-write', 'read-only', 'danger-full-access']).describe('"read-only" for questions'),
    network: z
      .union([z.boolean(), z.array(host)])
      .describe("Open the network, or only these hosts, to the model's commands and the gates"),
    stall_seconds: seconds.describe('Stop a run after this long without progress. Default: 300'),
    timeout_seconds: seconds.describe('Stop a run after this long in all. Default: 3600'),
    setup: z.array(word).describe('Commands that install dependencies. Default: detected'),
    copy: z.array(relativePath).describe('Ignored files that the gates need; never committed'),
    env: variables.describe("Variables for setup, services, the model's commands and the gates"),
    services: z.array(Service).describe("Servers that each task gets its own of. Default: those of the project's CI"),
    gates: z.array(GateSpec).describe('Shell commands that must pass. Default: detected'),
    max_repairs: z.int().min(0).max(100).describe('Default: 3, or 2 when not reviewed'),
    acceptance_criteria: z
      .array(z.union([text, Criterion.partial({ id: true })]))
      .refine(hasDistinctIds, 'two criteria have the same id')
      .describe('What a reviewer must find true'),
    constraints: z.array(text),
    non_goals: z.array(text),
    scope: Scope.describe("Globs from the repository's root, enforced on the diff"),
    plan: word.describe('"none" (default), "codex", "claude", "lead" or a backend'),
    review: word.describe(
      '"auto" (default; the executor\'s backend reviews every change), "none", "codex", "claude", "lead" or a backend',
    ),
    executor: word.describe('"codex" (default), "claude" or a backend'),
    fallback: z.array(word).describe('Backends to try in turn, when one is paused or has run out of repairs'),
    reply_timeout_seconds: seconds.describe('How long a plan or review may take. Default: 600; none for the lead'),
    require_approval: z.array(z.enum(['start', 'plan', 'result'])),
    allow: z.array(z.enum(['no_changes', 'check_changes', 'preexisting_failures'])).describe('Rules of a PASS to lift'),
    proof: z.boolean().describe("Run the change's tests on the base's source. Default: true"),
    output_schema: z.record(z.string(), z.unknown()).describe("JSON Schema of the report's `output`"),
    commit_message: word.describe("The subject and body of the task's commit. Default: the executor's"),
    depends_on: z.array(word).describe('Tasks whose passed work this one starts from'),
    integrate: z.boolean().describe('Try the passed work with the rest, and repair a clash. Default: true'),
    priority: z.number().describe('Higher goes first. Default: 0'),
    not_before: isoTime.describe('An ISO time; local when it has no offset'),
    max_tokens: z.int().positive().describe('Checked between model runs'),
  })
  .partial();
export type Options = z.output<typeof Options>;

/** What a repository may say about itself in `.intray.json`. */
export const ProjectFile = Options.pick({
  setup: true,
  env: true,
  services: true,
  gates: true,
  scope: true,
  constraints: true,
  non_goals: true,
  stall_seconds: true,
  timeout_seconds: true,
  reply_timeout_seconds: true,
}).extend({ $schema: z.string().optional() });

export const FILE_HEADER = { $schema: z.string().optional(), schema_version: z.int().optional() };

/** A date alone means local midnight, where Date would take UTC. */
export function parseTime(time: string): number {
  return Date.parse(time.length === 10 ? `${time}T00:00` : time.toUpperCase().replace(' ', 'T'));
}

function isIsoTime(time: string): boolean {
  const isShaped = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i.test(time);
  return isShaped && z.iso.date().safeParse(time.slice(0, 10)).success && !Number.isNaN(parseTime(time));
}

function hasDistinctIds(criteria: (string | { id?: string })[]): boolean {
  const ids = criteria.flatMap((criterion) =>
    typeof criterion === 'string' ? [] : (criterion.id?.toLowerCase() ?? []),
  );
  return new Set(ids).size === ids.length;
}
