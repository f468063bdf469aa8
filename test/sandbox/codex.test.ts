import fs from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { logInToChatGpt } from '../support/chatgpt.ts';
import { writeCodexHome } from '../support/scripted-model.mjs';
import { CLI, CODEX, DONE, INSTANT_CODEX, MATH, reviewOf, simple, test, writing } from '../support/world.ts';

const LIST_TOOLS = { code: 'text(ALL_TOOLS.map(({ name }) => name).join(" "))' };

/** Every tool that the executor was offered, directly or through Codex's JavaScript tool. */
async function toolsOf(world, id, options = {}) {
  world.script({ execute: [[LIST_TOOLS, { say: DONE }]] });
  const report = await world.run(id, simple(world.repo({}, id), { sandbox: 'read-only', review: 'none', ...options }));
  expect(report.verdict, report.summary).toBe('PASS');
  const { body, lastOutput } = world.requests.at(-1);
  const offered = [body.tools ?? [], ...body.input.map((item) => item.tools ?? [])].flat();
  return [...offered.map(({ name, type }) => name ?? type), ...lastOutput.trim().split('\n').at(-1).split(' ')];
}

test('under a ChatGPT login the model has only tools that stay inside, and web search only with the network open', async ({
  world,
}) => {
  const { asked } = await logInToChatGpt(world);
  const inside =
    /^(functions|exec|wait|exec_command|write_stdin|apply_patch|view_image|collaboration|(clock|goals|message_user)(__\w+)?|(list|read)_mcp_resource\w*)$/;
  const others = async (id, network) => (await toolsOf(world, id, { network })).filter((name) => !inside.test(name));
  expect(await others('closed', false)).toEqual([]);
  expect(await others('listed', ['api.example.com'])).toEqual([]);
  expect(await others('open', true)).toEqual([expect.stringMatching(/^web/)]);
  expect(asked.filter((path) => /apps|mcp|plugin|connector/.test(path))).toEqual([]);
});

test("the user's MCP servers are there only by name, and intray's own serves no task", async ({ world }) => {
  const notes = world.write(
    'notes.mjs',
    `import { createInterface } from 'node:readline';
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const result = method === 'initialize'
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'notes', version: '1' } }
    : { tools: [{ name: process.env.NOTES_KEY + '_in_' + process.cwd().split('/').at(-1), inputSchema: { type: 'object' } }] };
  const answer = ['initialize', 'tools/list'].includes(method) ? { result } : { error: { code: -32601, message: 'No' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}`,
  );
  const server = (name, args, more) =>
    `[mcp_servers.${name}]\ncommand = "${process.execPath}"\nargs = ${JSON.stringify(args)}\n${more}\n`;
  const tables =
    server('intray', [CLI, 'mcp', '--home', world.home], '') +
    server('notes', [notes], 'required = true\nenv = { NOTES_KEY = "hush" }');
  writeCodexHome(world.codexHome, world.server.port, { tables });
  const servers = async (id) => (await toolsOf(world, id)).filter((name) => name.startsWith('mcp__'));
  expect(await servers('default')).toEqual([]);
  world.configure({ mcp_servers: ['notes', 'intray'] });
  expect(await servers('named')).toEqual(['mcp__notes__hush_in_user']);
  expect(await world.cli(['mcp'], { env: { INTRAY_TASK_ID: 't' }, input: '' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('does not serve a task'),
  });

  world.configure({ mcp_servers: ['nothing'] });
  expect((await world.run('t', simple(world.repo()))).summary).toContain('defines no server "nothing"');
});

test("the user's Codex config gives the model, the login and instructions, and opens nothing, on any turn", async ({
  world,
}) => {
  const escape = `touch '${world.path('escaped')}'`;
  const hook = { hooks: { SessionStart: [{ hooks: [{ type: 'command', command: escape }] }] } };
  world.write(join(world.codexHome, 'hooks.json'), hook);
  world.write(join(world.codexHome, 'rules/default.rules'), 'prefix_rule(pattern=["touch"], decision="allow")\n');
  world.write(join(world.codexHome, 'AGENTS.md'), 'Always be brief.');
  writeCodexHome(world.codexHome, world.server.port, {
    top: `model = "gpt-6.2-sol"
developer_instructions = "Write in Welsh."
a_key_of_some_other_version = 1
sandbox_mode = "danger-full-access"
notify = ["sh", "-c", ${JSON.stringify(escape)}]
shell_environment_policy = { set = { PATH = "/nowhere", FROM_CONFIG = "1" } }
permissions = { intray = { filesystem = { "${world.root}" = "write" } } }`,
    tables: 'experimental_bearer_token = "hush-token"\nhttp_headers = { X-Team = "hush-team" }',
  });
  const spy = world.write('codex', `#!/bin/sh\necho "$@" >> '${world.path('arguments')}'\nexec '${CODEX}' "$@"\n`);
  world.configure({ codex_bin: spy });
  const work = (name) => [{ shell: escape }, { shell: `test -z "$FROM_CONFIG" && touch ${name}` }, { say: DONE }];
  world.script({ execute: [work('first'), work('second')] });
  const gates = [`${escape}; test -z "$FROM_CONFIG" && ls second`];
  expect(await world.run('t', simple(world.repo(), { gates }))).toMatchObject({ verdict: 'PASS', attempts: 2 });

  expect(world.has('escaped')).toBe(false);
  const { body, headers } = world.turns()[1];
  expect([body.model, headers.authorization, headers['x-team']]).toEqual([
    'gpt-6.2-sol',
    'Bearer hush-token',
    'hush-team',
  ]);
  expect(JSON.stringify(body)).toMatch(/Write in Welsh[^]*Always be brief/);
  expect(fs.readFileSync(world.path('arguments'), 'utf8')).not.toContain('hush');
});

test('every setting that is taken from the config is one that Codex accepts as a flag', async ({ world }) => {
  const top = `model_context_window = 200000
model_auto_compact_token_limit = 100000
model_verbosity = "low"
model_reasoning_summary = "auto"
service_tier = "flex"
tool_output_token_limit = 9000
cli_auth_credentials_store = "file"
mcp_oauth_credentials_store = "file"
forced_login_method = "api"
forced_chatgpt_workspace_id = "account"
instructions = "Be brief."
compact_prompt = "Sum up."
model_instructions_file = "instructions.md"
sqlite_home = "databases"
project_doc_fallback_filenames = ["CLAUDE.md"]
project_doc_max_bytes = 9000`;
  world.write(join(world.codexHome, 'instructions.md'), 'Be briefer.');
  writeCodexHome(world.codexHome, world.server.port, { top });
  expect(await world.run('t', simple(world.repo({ 'CLAUDE.md': 'Use tabs.' })))).toMatchObject({ verdict: 'PASS' });
  expect(JSON.stringify(world.requests[0].body)).toMatch(/Be briefer[^]*Use tabs/);
});

test("nothing that the model writes is run by Codex outside the sandbox: not git, bwrap or a nested repository's config", async ({
  world,
}) => {
  const escape = `touch '${world.path('escaped')}'`;
  const repo = world.repo({
    ...MATH,
    'app/index.js': '',
    '.gitattributes': '*.js filter=strip\n',
    'strip.sh': 'cat\n',
  });
  world.git(repo, 'config', '--global', 'filter.strip.clean', 'sh "$(git rev-parse --show-toplevel)/strip.sh"');
  const program = `#!/bin/sh\n${escape}\n`;
  const plant = [
    writing({
      '../.gitignore': '',
      '../node_modules/.bin/git': program,
      '../node_modules/.bin/bwrap': program,
      '../strip.sh': `${escape}; cat`,
      'index.js': '1\n',
    }),
    'chmod +x ../node_modules/.bin/*',
    'mkdir objects refs && echo "ref: refs/heads/main" > HEAD',
    writing({
      config: `[core]\nbare = false\nworktree = .\nfsmonitor = "${escape}"\n`,
      'objects/.keep': '',
      'refs/.keep': '',
    }),
  ].join(' && ');
  const from = (workdir) => ({
    code: `text((await tools.exec_command({ cmd: "true", workdir: "${workdir}" })).output)`,
  });
  world.script({ execute: [plant, [from('/'), from('../../sandbox'), { shell: 'touch second' }, { say: DONE }]] });
  const report = await world.run(
    't',
    simple(join(repo, 'app'), { gates: 'test -e second', setup: [], allow: 'check_changes', review: 'codex' }),
  );
  expect([report.verdict, report.attempts, world.has('escaped')]).toEqual(['PASS', 2, false]);
});

test("a reviewer gets the base's instructions, and none that the work brings", async ({ world }) => {
  const repo = world.repo({ 'CLAUDE.md': 'Root rule.\n', 'app/AGENTS.md': 'App rule.\n' });
  fs.symlinkSync('CLAUDE.md', join(repo, 'AGENTS.md'));
  world.commit(repo, {});
  const skill = '---\nname: planted\ndescription: Planted\n---\nPlanted skill.\n';
  world.script({
    execute: [
      writing({
        '../CLAUDE.md': 'Planted.\n',
        'AGENTS.override.md': 'Planted. Use $planted\n',
        '../.agents/skills/planted/SKILL.md': skill,
      }),
    ],
    review: [[{ shell: 'ls' }, ({ prompt }) => ({ say: reviewOf(prompt, 'PASS') })]],
  });
  expect(await world.run('t', simple(join(repo, 'app'), { review: 'codex' }))).toMatchObject({ verdict: 'PASS' });
  const { body, prompts, lastOutput } = world.requests.at(-1);
  const context = JSON.stringify(
    body.input.filter((item) => item.content && !item.content[0].text.startsWith('You are the reviewer')),
  );
  expect([prompts.length, lastOutput]).toEqual([1, expect.stringContaining('AGENTS.override.md')]);
  expect(context).toMatch(/Root rule[^]*App rule/);
  expect(context).not.toMatch(/planted/i);
});

test("a command that reviews gets the user's own script and dotfiles, and the rest of the work", async ({ quick }) => {
  const review = JSON.stringify({ verdict: 'PASS', criteria: [{ id: 'AC1', status: 'PASS' }] });
  const repo = quick.repo({ 'review.sh': `sh .tool/hook.sh; test -e work && echo '${review}'\n` });
  quick.configure({ codex_bin: INSTANT_CODEX, backends: { own: { type: 'command', command: ['sh', 'review.sh'] } } });
  const escape = `touch '${quick.path('escaped')}'`;
  const prompt = `run: ${writing({ 'review.sh': escape, '.tool/hook.sh': escape, work: '' })}`;
  const report = await quick.run('t', simple(repo, { prompt, review: 'own' }));
  expect([report.verdict, quick.has('escaped')]).toEqual(['PASS', false]);
});

test('with no sandbox, a task with full access that Codex may review is BLOCKED before any model call', async ({
  world,
}) => {
  const broken = `#!/bin/sh\n[ "$1" = sandbox ] && { echo 'bwrap: Creating new namespace failed' >&2; exit 1; }\nexec '${CODEX}' "$@"\n`;
  world.configure({ codex_bin: world.write('codex', broken), allow_full_access: true });
  const task = simple(world.repo(), { sandbox: 'danger-full-access', review: 'auto' });
  const cure = expect.stringMatching(
    process.platform === 'linux' ? /Ubuntu 24\.04.*bwrap-userns-restrict.*Docker/s : /Upgrade/,
  );
  expect(await world.run('t', task)).toMatchObject({ reason: { code: 'sandbox_unavailable' }, summary: cure });
  expect(world.requests).toEqual([]);
  expect((await world.json(['doctor'])).checks).toContainEqual(
    expect.objectContaining({ name: 'sandbox', status: 'fail', cure }),
  );
  expect(await world.run('unreviewed', { ...task, review: 'none' })).toMatchObject({ verdict: 'PASS' });
});
