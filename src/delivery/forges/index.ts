import type { Config } from '../../protocol/config.ts';
import { TOKEN_VARIABLES } from '../../protocol/forge-tokens.ts';
import { deliveryOf } from '../../protocol/settings.ts';
import { type Address, readRemote } from './address.ts';
import { Api } from './api.ts';
import { type Forge, ForgeError } from './forge.ts';
import { Gitea } from './gitea.ts';
import { GitHub } from './github.ts';

const FORGES = { github: GitHub, gitea: Gitea };
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The forge that holds a repository's remote. Nothing is asked of it yet. */
export async function openForge(root: string, config: Config, signal: AbortSignal): Promise<Forge> {
  const { deliver, remote, forge } = deliveryOf(root, config);
  const address = await readRemote(root, remote, signal);
  const isGitHubCom = address.host === 'github.com';
  const type = forge.type ?? (isGitHubCom ? 'github' : 'gitea');
  const base = new URL(forge.api_url ?? defaultApi(type, address));
  if (base.username || base.password) throw new ForgeError('forge.api_url must not hold a login. Use forge.token_env');

  // People give the site's address, and Gitea's API is always under this path.
  if (type === 'gitea' && base.pathname === '/') base.pathname = '/api/v1';

  const variable = forge.token_env ?? TOKEN_VARIABLES[type];
  // Messages name the variable, so a token that was pasted in its place must not get that far.
  if (!/^[A-Z_][A-Z\d_]*$/.test(variable) && !process.env[variable]) {
    throw new ForgeError(
      'forge.token_env names no variable that is set. It takes a name, such as SHOP_TOKEN, and not the token',
    );
  }
  // Anyone's server can be the remote of a clone, so only the config can send a token to one.
  const isTrusted = isGitHubCom || deliver === 'pull_request' || Object.keys(forge).length > 0;
  const token = isTrusted ? readToken(variable, base) : undefined;
  if (!token && deliver === 'pull_request') throw new ForgeError(`${variable} is not set, and pull requests need it`);

  const tokenAdvice = isTrusted
    ? `${token ? 'Check' : 'Set'} the token in ${variable}.`
    : `No token was sent. To send ${variable}, give this repository "forge": {"type": "gitea"} in the config's "repos".`;
  const url = `${base.origin}${base.pathname.replace(/\/+$/, '')}/repos/${address.owner}/${address.name}`;
  return new FORGES[type](new Api({ url, token, tokenAdvice, signal, ...FORGES[type].dialect }), address);
}

function defaultApi(type: keyof typeof FORGES, { host, site }: Address): string {
  if (type === 'gitea') return `${site}/api/v1`;
  return host === 'github.com' || host.endsWith('.ghe.com') ? `https://api.${host}` : `${site}/api/v3`;
}

function readToken(variable: string, api: URL): string | undefined {
  const token = process.env[variable]?.trim();
  if (!token) return undefined;
  // The error that `fetch` gives for a bad header would quote it.
  if (/[^!-~]/.test(token)) throw new ForgeError(`${variable} holds a space or another character that no token has`);
  if (api.protocol !== 'https:' && !LOOPBACK.test(api.hostname)) {
    throw new ForgeError(`${variable} is not sent to ${api.origin}, which is plain http. Set an https forge.api_url`);
  }
  return token;
}
