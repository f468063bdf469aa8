// Puts the home that record-home-v1.mjs recorded into a scratch world, as if version 1 had written it there.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { SELF } from '../../src/system/process/owner.ts';
import { INSTANT_CODEX, PROJECT } from './world.ts';

const FIXTURE = join(PROJECT, 'test/fixtures/home-v1');
const RECORDED_ROOT = '/tmp/intray-v1';
/** By path; a folder is null. */
const FILES: Record<string, string | null> = JSON.parse(fs.readFileSync(join(FIXTURE, 'files.json'), 'utf8'));
/** The task that a path belongs to: its folders, its marker or its mail. */
const TASK_OF = /^home\/(?:state\/_agent\/(?:open\/|mailbox\/[^~]*~)|state\/(?!_)|outbox\/)([^/~]+)/;

/** Replaces the world's home, repository and workspaces, and returns the repository. `only` leaves other tasks out. */
export function loadHomeV1(world, only?: string[]): string {
  for (const name of ['home', 'repo', 'workspaces', 'turns']) {
    fs.rmSync(world.path(name), { recursive: true, force: true });
  }
  world.home = world.env.INTRAY_HOME = world.path('home');
  // The recorded stand-in knows nothing of reviews.
  const reviewing = `\ncase "$*" in */review-*schema.json*) exec '${INSTANT_CODEX}' "$@" ;; esac\n`;
  world.write(
    'codex.sh',
    fs.readFileSync(join(FIXTURE, 'codex.sh'), 'utf8').replace('\n', () => reviewing),
  );
  world.write('turns', '');

  const isWanted = (id?: string) => !id || !only || only.includes(id);
  for (const [path, content] of Object.entries(FILES)) {
    if (!isWanted(TASK_OF.exec(path)?.[1])) continue;
    const target = world.path(relocate(path, world.root));
    if (content === null) {
      fs.mkdirSync(target, { recursive: true });
      continue;
    }
    let text = relocate(content, world.root);
    if (path.endsWith('/state.json')) text = signAgain(text);
    if (path.endsWith('/ledger.jsonl')) {
      text = text.replace(/\n.+/g, (line) => (isWanted(JSON.parse(line).folder) ? line : ''));
    }
    fs.writeFileSync(target, text);
  }

  const repo = world.path('repo');
  world.git(world.root, 'init', '-q', repo);
  world.git(repo, 'fetch', '-q', '--update-head-ok', join(FIXTURE, 'repo.bundle'), 'refs/*:refs/*');
  world.git(repo, 'reset', '-q', '--hard');
  // The record holds only text, so the indexes of the workspaces in use are made again.
  for (const path of Object.keys(FILES).filter((name) => name.endsWith('/editing.json'))) {
    const marker = world.path(relocate(path, world.root));
    const env = { ...world.env, GIT_INDEX_FILE: join(marker, '../index') };
    execFileSync('git', ['-C', repo, 'read-tree', JSON.parse(fs.readFileSync(marker, 'utf8')).from], { env });
  }
  return repo;
}

/** Also moves each owner to an earlier boot of this host: it is provably dead, and its pids are never signalled. */
function relocate(text: string, root: string): string {
  return text
    .replaceAll(RECORDED_ROOT, root)
    .replaceAll(poolName(RECORDED_ROOT), poolName(root))
    .replace(/(\d+-\d+)-[\da-f]{6}-[\da-f]{6}\b/g, `$1-000000-${SELF.split('-').at(-1)}`);
}

function poolName(root: string): string {
  return `repo-${digest([join(root, 'repo'), join(root, 'repo/.git')], 8)}`;
}

function signAgain(text: string): string {
  const { checksum: _, ...state } = JSON.parse(text);
  return `${JSON.stringify({ ...state, checksum: digest(state, 12) }, null, 2)}\n`;
}

/** Version 1's own, which must not follow the source. */
function digest(value: unknown, length: number): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}
