import { chmodSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Environment } from '../sandbox/environment.ts';
import { makeFolder, readText, statOf, writeAtomic } from '../system/files.ts';

const PROXY = /^((npm_config_)?((https?|all|no)_)?proxy|NODE_USE_(ENV_PROXY|SYSTEM_CA))$/i;
/** The variables that name a file or a folder of certificate authorities. */
export const CERTIFICATES = /^(SSL_CERT_(FILE|DIR)|PIP_CERT|\w+_CA(_BUNDLE|_CERTS|_CERTIFICATE|INFO|PATH|FILE))$/i;

/** This process's proxy and CA variables. One that holds a user name or a password is `secret`. */
export function networkVariables(): { open: Environment; secret: Environment } {
  const variables = { open: {} as Environment, secret: {} as Environment };
  for (const [name, value] of Object.entries(process.env)) {
    const isProxy = PROXY.test(name);
    if (!value || !(isProxy || CERTIFICATES.test(name))) continue;
    // In a URL %27 means the same, and the value then fits between the quotes of a secrets file.
    if (isProxy && value.includes('@')) variables.secret[name] = value.replaceAll("'", '%27');
    else variables.open[name] = value;
  }
  return variables;
}

/**
 * Puts the secret ones into the secrets file, for its owner's eyes only, and returns their names. That file outranks
 * the service's own, so its older lines for any of this process's variables go.
 */
export function saveNetworkSecrets(path: string): string[] {
  const { open, secret } = networkVariables();
  const before = readText(path)?.split('\n').filter(Boolean) ?? [];
  const kept = before.filter((line) => !Object.keys(parseSecrets(line)).some((name) => name in open || name in secret));
  const added = Object.entries(secret).map(([name, value]) => `${name}='${value}'`);
  if (added.length === 0 && kept.length === before.length) return [];
  makeFolder(dirname(path));
  // The replacement takes the mode of the file that it replaces.
  if (!statOf(path)) writeFileSync(path, '');
  chmodSync(path, 0o600);
  writeAtomic(path, `${[...kept, ...added].join('\n')}\n`);
  return Object.keys(secret);
}

/** The variables in the NAME=value lines of a secrets file. */
export function parseSecrets(text: string): Environment {
  const lines = [...text.matchAll(/^[ \t]*(\w+)=(['"]?)(.*?)\2[ \t]*$/gm)];
  return Object.fromEntries(lines.map(([, name = '', , value = '']) => [name, value]));
}
