// A real Gitea on loopback, with four users and an empty repository, owner/project.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { freePort } from '../../src/system/ports.ts';
import { findProgram } from '../../src/system/process/programs.ts';

/** `bot` and `writer` may write to the repository, and `reader` may only read it. */
const USERS = ['owner', 'bot', 'writer', 'reader'] as const;
export type User = (typeof USERS)[number];
const PASSWORD = 'only-for-tests-1';
const NOBODY = 65_534;

export interface Gitea {
  /** The repository's page. */
  url: string;
  apiUrl: string;
  tokens: Record<User, string>;
  /** The repository's git address with a user's login in it, for pushing. */
  remote(user?: User): string;
  /** Calls the API. A path without a leading slash counts from the repository, as in "pulls/1/merge". */
  api(user: User, method: string, path: string, body?: object): Promise<any>;
  stop(): Promise<void>;
}

/** `settings` are more lines for app.ini. */
export async function startGitea(settings = ''): Promise<Gitea> {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'intray-gitea-')));
  const origin = `http://127.0.0.1:${await freePort()}`;
  const installed = findProgram('gitea');
  if (!installed) throw new Error('gitea is not on PATH. Run `source .ci/tools.sh`.');
  // Gitea refuses to run as root, and another user may not reach the folder that it is installed in.
  const program = join(root, 'gitea');
  fs.copyFileSync(installed, program, fs.constants.COPYFILE_FICLONE);
  fs.writeFileSync(join(root, 'app.ini'), configFor(root, origin) + settings);
  const uid = process.getuid?.() === 0 ? NOBODY : undefined;
  if (uid) for (const path of [root, join(root, 'app.ini')]) fs.chownSync(path, uid, uid);

  const options = { cwd: root, uid, gid: uid, env: { PATH: process.env.PATH, HOME: root, GITEA_WORK_DIR: root } };
  const flags = ['--config', join(root, 'app.ini')];
  const run = (args: string) => promisify(execFile)(program, [...flags, ...args.split(' ')], options);
  await run('migrate');
  await run(`admin user create --admin --username root --password ${PASSWORD} --email root@example.com`);
  const server = spawn(program, [...flags, 'web'], { ...options, stdio: 'ignore' });
  const closed = once(server, 'close');
  const stop = async () => {
    server.kill('SIGKILL');
    await closed;
    fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  };

  const apiUrl = `${origin}/api/v1`;
  const call = async (authorization: string, method: string, path: string, body?: object) => {
    const response = await fetch(apiUrl + (path.startsWith('/') ? path : `/repos/owner/project/${path}`), {
      method,
      headers: { authorization, 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
    return text && JSON.parse(text);
  };
  const login = (user: string) => `Basic ${btoa(`${user}:${PASSWORD}`)}`;
  const tokens = {} as Record<User, string>;
  try {
    await vi.waitFor(() => call(login('root'), 'GET', '/version'), { timeout: 50_000, interval: 100 });
    for (const username of USERS) {
      const user = { username, password: PASSWORD, email: `${username}@example.com`, must_change_password: false };
      await call(login('root'), 'POST', '/admin/users', user);
      const token = { name: 'test', scopes: ['write:repository', 'write:issue'] };
      tokens[username] = (await call(login(username), 'POST', `/users/${username}/tokens`, token)).sha1;
    }
    await call(login('owner'), 'POST', '/user/repos', { name: 'project', default_branch: 'main' });
    for (const [user, permission] of Object.entries({ bot: 'write', writer: 'write', reader: 'read' })) {
      await call(login('owner'), 'PUT', `collaborators/${user}`, { permission });
    }
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    url: `${origin}/owner/project`,
    apiUrl,
    tokens,
    remote: (user = 'bot') => `${origin.replace('//', `//${user}:${PASSWORD}@`)}/owner/project.git`,
    api: (user, ...request) => call(login(user), ...request),
    stop,
  };
}

function configFor(root: string, origin: string): string {
  return `WORK_PATH = ${root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${new URL(origin).port}
ROOT_URL = ${origin}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
DISABLE_WEBHOOKS = true
[repository]
DISABLE_MIGRATIONS = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`;
}
