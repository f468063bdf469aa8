// A user's machine in miniature: a home folder, repositories, an intray home and a Codex that talks only to loopback.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { claudeVariables, startScriptedClaude } from './scripted-claude.mjs';
import { startScriptedModel, writeCodexHome } from './scripted-model.mjs';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(PROJECT, 'dist/intray.js');
export const CODEX = join(PROJECT, 'node_modules/.bin/codex');
export const INSTANT_CODEX = join(PROJECT, 'test/support/instant-codex.sh');
/** Named outright, so that no test ever finds the machine's own `claude`. */
export const CLAUDE = process.env.INTRAY_TEST_CLAUDE;
export const DONE = { status: 'DONE', summary: 'Did it' };

export class Scratch {
  /** Every request that the model has had. */
  requests = [];
  /** The model's next move. By default it does what the prompt's "run:" line says, and reviews pass. */
  model = obedient;
  /** The backend that executes, unless a task names another. */
  backend = 'codex';
  #children = new Set();

  static async create(config = {}) {
    const scratch = new this();
    scratch.root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'intray-')));
    scratch.home = scratch.path('intray home');
    scratch.server = await startScriptedModel((request) => (scratch.requests.push(request), scratch.model(request)));
    scratch.codexHome = writeCodexHome(fs.mkdtempSync('/var/tmp/intray-codex-'), scratch.server.port);
    scratch.env = {
      // Without this project's own packages, which a user's machine would not have.
      PATH: [
        dirname(process.execPath),
        ...process.env.PATH.split(delimiter).filter((folder) => !folder.startsWith(join(PROJECT, 'node_modules'))),
      ].join(delimiter),
      HOME: scratch.path('user'),
      INTRAY_HOME: scratch.home,
      CODEX_HOME: scratch.codexHome,
      RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
      // Keeps systemd-inhibit from the machine's own bus.
      DBUS_SYSTEM_BUS_ADDRESS: `unix:path=${scratch.path('no-bus')}`,
      LANG: 'C.UTF-8',
      // Otherwise each new home would compile the bundle again, which a user's does once.
      NODE_COMPILE_CACHE: join(PROJECT, 'node_modules/.cache/compiled'),
    };
    scratch.write('user/.gitconfig', '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n');
    fs.mkdirSync(join(scratch.home, 'inbox'), { recursive: true });
    scratch.configure(config);
    return scratch;
  }

  /** Makes the real Claude Code the executor, with the same scripted model. */
  async useClaude() {
    if (!CLAUDE) throw new Error('INTRAY_TEST_CLAUDE must name the Claude Code program. Run: source .ci/tools.sh');
    this.claudeServer = await startScriptedClaude((request) => (this.requests.push(request), this.model(request)));
    this.claudeHome = this.path('user/.claude');
    Object.assign(this.env, claudeVariables(this.claudeHome, this.claudeServer.port));
    this.backend = 'claude';
    this.configure({});
  }

  path(...parts) {
    return join(this.root, ...parts);
  }

  has(path) {
    return fs.existsSync(this.path(path));
  }

  /** Writes a file; a relative path counts from the scratch folder, and anything but text or bytes becomes JSON. */
  write(path, content) {
    const full = path.startsWith('/') ? path : this.path(path);
    fs.mkdirSync(dirname(full), { recursive: true });
    const data =
      typeof content === 'string' || Buffer.isBuffer(content) ? content : `${JSON.stringify(content, null, 2)}\n`;
    fs.writeFileSync(full, data, { mode: typeof data === 'string' && data.startsWith('#!') ? 0o755 : 0o644 });
    return full;
  }

  configure(config) {
    const whole = { codex_bin: CODEX, ...config };
    if (this.backend === 'claude') {
      whole.backends = { claude: { type: 'claude', bin: CLAUDE }, ...config.backends };
      whole.defaults = { executor: 'claude', ...config.defaults };
    }
    fs.renameSync(this.write('config.tmp', whole), join(this.home, 'intray.config.json'));
  }

  git(repo, ...args) {
    return execFileSync('git', ['-C', repo, ...args], {
      env: this.env,
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: Infinity,
    }).trim();
  }

  repo(files = { 'README.md': 'Hello\n' }, name = 'repo') {
    const repo = this.path(name);
    fs.mkdirSync(repo, { recursive: true });
    this.git(repo, 'init', '-q');
    this.commit(repo, files);
    return repo;
  }

  commit(repo, files) {
    for (const [path, content] of Object.entries(files)) this.write(join(repo, path), content);
    this.git(repo, 'add', '-A');
    this.git(repo, 'commit', '-qm', 'Work', '--no-verify', '--allow-empty');
    return this.git(repo, 'rev-parse', 'HEAD');
  }

  drop(name, content) {
    fs.renameSync(this.write(join(this.home, 'inbox', '.dropping'), content), join(this.home, 'inbox', `${name}.json`));
  }

  /** Starts a process that is ended with the scratch. Its stdin stays open unless `input` is given. */
  spawn([file, ...args], { input, env, uid, cwd = this.root } = {}) {
    const child = spawn(file, args, { cwd, env: { ...this.env, ...env }, uid, gid: uid });
    if (input !== undefined) child.stdin.on('error', () => {}).end(input);
    this.#children.add(child);
    child.output = '';
    child.stdout.setEncoding('utf8').on('data', (chunk) => (child.output += chunk));
    child.done = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code, signal], stderr]) => {
      this.#children.delete(child);
      return { code, signal, stdout: child.output, stderr };
    });
    child.stop = (signal = 'SIGTERM') => (child.kill(signal), child.done);
    return child;
  }

  cli(args, options) {
    return this.spawn([process.execPath, CLI, ...args], options).done;
  }

  async json(args, options) {
    const { stdout, stderr } = await this.cli([...args, '--json'], options);
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  agent(args = [], options) {
    return this.spawn([process.execPath, CLI, 'run', ...args], options);
  }

  async drain(options) {
    const { code, stdout, stderr } = await this.agent(['--once'], options).done;
    if (code !== 0) throw new Error(`The agent exited with ${code}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Drops a task, runs the agent until nothing is left, and returns the outcome. */
  async run(name, task, options) {
    this.drop(name, task);
    await this.drain(options);
    return this.outcome(name);
  }

  read(...parts) {
    const path = join(this.home, ...parts);
    return fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, 'utf8')) : undefined;
  }

  state(id) {
    return this.read('state', id, 'state.json');
  }

  history(id) {
    return fs
      .readFileSync(join(this.home, 'state', id, 'history.jsonl'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  }

  /** The task's one outbox file, with its name as `file`. */
  outcome(id) {
    const found = ['report.json', 'escalation.json', 'request.json'].filter((file) =>
      fs.existsSync(join(this.home, 'outbox', id, file)),
    );
    if (found.length > 1) throw new Error(`${id} has ${found.join(' and ')}`);
    return found[0] && { ...this.read('outbox', id, found[0]), file: found[0] };
  }

  /** The first request of each turn that the model took in a role. */
  turns(role = 'execute') {
    return this.requests.filter((request) => request.role === role && request.step === 0);
  }

  /** Scripts a role's turns in order; the last repeats. A turn is a list of moves, or a command to run before saying DONE. */
  script(roles) {
    const offsets = Object.fromEntries(Object.keys(roles).map((role) => [role, this.turns(role).length]));
    this.model = (request) => {
      const turns = roles[request.role];
      if (!turns) return obedient(request);
      const turn = turns[Math.min(this.turns(request.role).length - offsets[request.role], turns.length) - 1];
      const moves = typeof turn === 'string' ? [{ shell: turn }, { say: DONE }] : [turn].flat();
      const move = moves[Math.min(request.step, moves.length - 1)];
      return typeof move === 'function' ? move(request) : move;
    };
  }

  async close() {
    await Promise.all([...this.#children].map((child) => (child.kill('SIGCONT'), child.stop())));
    this.server.close();
    this.claudeServer?.close();
    execFileSync('chmod', ['-R', 'u+rwX', this.root]);
    for (const folder of [this.root, this.codexHome]) {
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}

export function obedient({ role, prompt, step }) {
  if (role === 'plan') return { say: { objective: 'Do it', steps: ['Do it'] } };
  if (role === 'review') return { say: reviewOf(prompt, 'PASS') };
  const shell = /^run: (.*)$/m.exec(prompt)?.[1];
  return shell && step === 0 ? { shell } : { say: DONE };
}

/** A review that gives every criterion of the prompt the same status. */
export function reviewOf(prompt, verdict, status = verdict) {
  const ids = [
    ...prompt
      .split('## Acceptance criteria')[1]
      .split('\n\n')[0]
      .matchAll(/^- (\S+): /gm),
  ].map(([, id]) => id);
  return {
    verdict,
    criteria: ids.map((id) => ({ id, status, evidence: 'Seen in the diff' })),
    repair_request: verdict === 'PASS' ? '' : 'Do better',
  };
}
