import { tryGit } from '../../git/git.ts';
import { ForgeError } from './forge.ts';

/** Where a repository is. It holds no login, so it is safe to show. */
export interface Address {
  host: string;
  /** The forge's front page, which may be under a path. For an ssh remote this is a guess. */
  site: string;
  owner: string;
  name: string;
}

const SCP_LIKE = /^(?:[^@/]+@)?(\[[^\]]+\]|[^:/]+):(?!\/\/)(.+)$/;
const NAME = /^(?!\.+$)[\w.-]+$/;

export async function readRemote(root: string, remote: string, signal: AbortSignal): Promise<Address> {
  // The first applies url.*.insteadOf. Where that leads to a folder, the address as written still names the forge.
  for (const args of [
    ['remote', 'get-url', '--', remote],
    ['config', '--get', `remote.${remote}.url`],
  ]) {
    const { exitCode, stdout } = await tryGit({ cwd: root, signal }, args);
    if (exitCode !== 0) throw new ForgeError(`${root} has no git remote "${remote}"`);
    const address = parseAddress(stdout.toString().trim());
    if (address) return address;
  }
  throw new ForgeError(`The remote "${remote}" of ${root} is not an https or ssh address that ends in OWNER/NAME`);
}

export function parseAddress(text: string): Address | undefined {
  const full = text.replace(SCP_LIKE, 'ssh://$1/$2');
  if (!/^(https?|ssh|git|git\+ssh|ssh\+git):\/\//i.test(full) || !URL.canParse(full)) return undefined;
  const url = new URL(full);
  const parts = url.pathname.split('/').filter(Boolean);
  const [owner = '', name = ''] = [parts.at(-2), parts.at(-1)?.replace(/\.git$/, '')];
  if (!NAME.test(owner) || !NAME.test(name)) return undefined;

  const host = url.hostname.toLowerCase().replace(/^(www|ssh)\.(?=github\.com$)/, '');
  const isSsh = !url.protocol.startsWith('http');
  const site = isSsh ? `https://${host}` : [url.origin, ...parts.slice(0, -2)].join('/');
  return { host, site, owner, name };
}
