// Runs small tasks with known answers through intray and a real model. docs/local-models.md has the method.
import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { execa } from 'execa';
import { openHome } from '../dist/index.mjs';
import { localEnvironment } from './local/environment.mjs';
import { checkOut, flawOf, GATE, makeRepository, passesCheck } from './repositories.mjs';
import { describeRow, describeScore, score } from './score.mjs';
import { TASKS } from './tasks.mjs';

const PROJECT = fileURLToPath(new URL('..', import.meta.url));

const program = new Command('npm run eval --')
  .description('Exits with 1 after a false PASS, and with 2 if a task did not end.')
  .addArgument(new Argument('[tasks...]', 'all by default').choices(Object.keys(TASKS)))
  .addOption(new Option('--account', 'use your own logins, and spend their tokens').conflicts('url'))
  .option('--url <url>', "use a local server's Responses API, such as http://127.0.0.1:8080/v1", httpUrl)
  .option('--model <name>', 'the model to ask for')
  .option('--context <tokens>', "the local server's context window", wholeNumber, 8192)
  .option('--config <file>', 'an intray.config.json in plain JSON, for backends, defaults and concurrency', readConfig)
  .option('--keep <folder>', 'where to make the folder of the run, which is then kept')
  .addOption(new Option('--verify', 'only try each check on the base and the solution').conflicts(['url', 'account']))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();
const options = program.opts();
if (!options.account && !options.url && !options.verify) program.error('Give --account, --url or --verify.');
const ids = program.args.length > 0 ? [...new Set(program.args)] : Object.keys(TASKS);

// Codex refuses a home in the temp folder, and Node would find a parent project's packages.
const parent = resolve(options.keep ?? '/var/tmp');
fs.mkdirSync(parent, { recursive: true });
const root = fs.realpathSync(fs.mkdtempSync(join(parent, 'intray-eval-')));
try {
  process.exitCode = await (options.verify ? verify() : evaluate());
} finally {
  if (options.keep) console.log(`\nTo read an outcome: intray --home ${join(root, 'home')} show TASK`);
  else fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
}

async function verify() {
  let code = 0;
  for (const id of ids) {
    const flaw = await flawOf(join(root, id), TASKS[id]);
    console.log(`${id}: ${flaw ?? 'its check fails on the base, and passes on the reference solution'}`);
    if (flaw) code = 1;
  }
  return code;
}

async function evaluate() {
  const home = join(root, 'home');
  await queueTasks(home);
  const began = performance.now();
  const agent = execa(process.execPath, [join(PROJECT, 'dist/intray.js'), '--home', home, 'run', '--once'], {
    ...(options.url && { env: localEnvironment(root, options), extendEnv: false }),
    stdout: 'ignore',
    stderr: 'inherit',
    reject: false,
  });
  // The tasks that have ended are still scored.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => agent.kill());
  const ended = new AbortController();
  void agent.then(() => ended.abort());
  const rows = await Promise.all(ids.map((id) => judge(openHome(home), id, ended.signal)));
  await agent;

  const figures = score(rows, (performance.now() - began) / 1000);
  fs.writeFileSync(join(root, 'score.json'), `${JSON.stringify(figures, null, 2)}\n`);
  console.log(`\n${describeScore(figures)}`);
  const pause = join(home, 'outbox/_queue/escalation.json');
  if (fs.existsSync(pause)) console.log(`\nThe queue was paused: ${JSON.parse(fs.readFileSync(pause)).reason.message}`);
  if (figures.false_passes > 0) return 1;
  return figures.unfinished > 0 ? 2 : 0;
}

async function queueTasks(home) {
  const { defaults, ...config } = options.config ?? {};
  fs.mkdirSync(home);
  const settings = {
    ...(options.url && { codex_bin: join(PROJECT, 'node_modules/.bin/codex'), concurrency: 1 }),
    ...config,
    workspaces_dir: join(root, 'workspaces'),
    defaults: { timeout_seconds: 600, ...defaults, ...(options.model && { model: options.model }) },
  };
  fs.writeFileSync(join(home, 'intray.config.json'), JSON.stringify(settings, null, 2));
  const gates = [{ name: 'test', command: GATE }];
  const tasks = ids.map((id) => ({
    id,
    repo: repoOf(id),
    prompt: TASKS[id].prompt,
    setup: [],
    gates,
    integrate: false,
  }));
  for (const { id, repo } of tasks) await makeRepository(repo, TASKS[id]);
  await openHome(home).submit(tasks);
}

/** Waits until the task or the agent ends, and checks the task's commit whatever its verdict. */
async function judge(client, id, signal) {
  const outcome = await client.wait(id, { signal }).catch(async (error) => {
    if (!signal.aborted) throw error;
    return fs.existsSync(join(root, 'home/state', id)) ? (await client.status(id)).outcome : null;
  });
  const folder = join(root, 'answers', id);
  if (outcome?.commit) await checkOut(repoOf(id), outcome.commit, folder);
  const row = { id, outcome, isRight: Boolean(outcome?.commit) && (await passesCheck(folder, TASKS[id])) };
  console.log(describeRow(row));
  return row;
}

function repoOf(id) {
  return join(root, 'repos', id);
}

function httpUrl(text) {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('It must be a URL that starts with http:// or https://.');
}

function wholeNumber(text) {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number.');
}

function readConfig(path) {
  try {
    return JSON.parse(new TextDecoder().decode(fs.readFileSync(path)));
  } catch (error) {
    throw new InvalidArgumentError(error.message);
  }
}
