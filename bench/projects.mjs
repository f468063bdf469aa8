// Real projects for the benchmarks, each with a real commit to replay. BENCH_PROJECTS names the file that lists them.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { CODEX, DONE } from '../test/support/scratch.mjs';
import { must, passed, startAgent, timed } from './measure.mjs';

const TURN_SECONDS = Number(process.env.BENCH_TURN_SECONDS ?? 20);
const REGISTRIES = /^(NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|PIP_CERT|PYENV_ROOT|https?_proxy|npm_config_registry)$/i;

export const shell = (scratch, cwd, command) => must(scratch.spawn(['sh', '-c', command], { cwd, input: '' }).done);

/** For a benchmark that installs real packages, and so needs the user's way to the registries. */
export function reachRegistry(scratch) {
  for (const [name, value] of Object.entries(process.env)) if (REGISTRIES.test(name)) scratch.env[name] = value;
}

/** Each is `{repo, commit, setup, checks}`, and may have `task`, the options that its tasks need. */
export function listProjects() {
  if (!process.env.BENCH_PROJECTS) console.error('This needs BENCH_PROJECTS; see docs/performance.md.');
  return process.env.BENCH_PROJECTS ? JSON.parse(fs.readFileSync(process.env.BENCH_PROJECTS, 'utf8')) : [];
}

/** A project with its main at the commit's parent, under a running agent with the real Codex and sandbox. */
export class Project {
  /** When the model last ended a turn. */
  lastWordAt = 0;

  static async open(create, given) {
    const project = Object.assign(new this(), given, { name: basename(given.repo) });
    const scratch = (project.scratch = await create({ codex_bin: CODEX }));
    reachRegistry(scratch);
    scratch.env.CI = 'true';
    // The tests set this to start intray sooner. It would speed up the peer's checks, which no user's shell does.
    delete scratch.env.NODE_COMPILE_CACHE;
    for (const clone of ['ours', 'theirs']) {
      scratch.git(scratch.root, 'clone', '-q', given.repo, clone);
      scratch.git(scratch.path(clone), 'checkout', '-qB', 'main', `${given.commit}^`);
    }
    scratch.model = ({ step, prompt }) => {
      if (step === 0) return { think: TURN_SECONDS, shell: /^run: (.*)$/m.exec(prompt)[1] };
      project.lastWordAt = performance.now();
      return { say: DONE };
    };
    await startAgent(scratch);
    return project;
  }

  /** The commit's change, with a comment added to each of its source and test files, so that no round repeats another. */
  change(round) {
    const git = (...args) =>
      execFileSync('git', ['diff', `${this.commit}^`, this.commit, ...args], { cwd: this.repo, env: this.scratch.env });
    const patch = gzipSync(git('--binary')).toString('base64');
    const comments = String(git('--name-only', '--diff-filter=d'))
      .split('\n')
      .filter((path) => /\.(py|go|rs|[cm]?[jt]sx?)$/.test(path))
      .map((path) => `printf '${path.endsWith('.py') ? '\\n\\n#' : '\\n//'} Round ${round}.\\n' >> '${path}'`);
    return [`echo ${patch} | base64 -d | gunzip | git apply --whitespace=nowarn`, ...comments].join(' && ');
  }

  taskFor(command) {
    return {
      repo: this.scratch.path('ours'),
      prompt: `Make the change\nrun: ${command}`,
      review: 'none',
      ...this.task,
    };
  }

  /** The time from the model's last word to the report. */
  async verdict(round) {
    this.scratch.drop(`t${round}`, this.taskFor(this.change(round)));
    await passed(this.scratch, `t${round}`);
    const time = performance.now() - this.lastWordAt;
    // A closed task is not stacked, which would take processor time from whatever is measured next.
    this.scratch.git(this.scratch.path('ours'), 'branch', '-D', `intray/t${round}`);
    return time;
  }

  /** What other runners do for a task. `work` runs between the install and the checks, and is timed apart. */
  async inFreshWorktree(work) {
    const { scratch } = this;
    const [repo, folder] = [scratch.path('theirs'), join(scratch.root, 'fresh')];
    const install = await timed(async () => {
      scratch.git(repo, 'worktree', 'add', '-q', '--detach', folder);
      await shell(scratch, folder, this.setup);
    });
    const turn = await timed(() => shell(scratch, folder, work));
    const checks = await timed(() => shell(scratch, folder, this.checks));
    scratch.git(repo, 'worktree', 'remove', '--force', folder);
    return { install, turn, checks };
  }

  /** As `inFreshWorktree`, with the model's time. Returns the whole. */
  async wholeTaskInFreshWorktree(command) {
    const { install, turn, checks } = await this.inFreshWorktree(`sleep ${TURN_SECONDS} && ${command}`);
    return install + turn + checks;
  }
}
