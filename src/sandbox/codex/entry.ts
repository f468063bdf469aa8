import { delimiter, join } from 'node:path';
import { shellQuote } from '../../system/text.ts';
import type { Access } from '../access.ts';

/** Every chunk of the bundle lies in dist/, beside this one. */
export const HOST_FILTER = join(import.meta.dirname, 'host-filter.cjs');

/** Codex points these at its proxy. Only the first four are for HTTP, and npm warns of one of the others. */
const HTTP_PROXIES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];
const OTHER_PROXIES = [
  ...['all', 'ftp', 'ws', 'wss', 'npm_config', 'npm_config_http', 'npm_config_https'].flatMap((name) => [
    `${name}_proxy`,
    `${name}_proxy`.toUpperCase(),
  ]),
  ...['BUNDLE', 'DOCKER', 'YARN'].flatMap((name) => [`${name}_HTTP_PROXY`, `${name}_HTTPS_PROXY`]),
  'PIP_PROXY',
  'npm_config_noproxy',
  'NPM_CONFIG_NOPROXY',
];

/**
 * The words that go before a command inside the sandbox. Variables that point into the workspace are set only here:
 * Codex starts git and bwrap outside, with the environment that it is given, and would find a model's programs.
 */
export function entryWords({ env, bin, network }: Access, lines: readonly string[] = []): string[] {
  const script = [
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shellQuote(value)}`),
    ...(bin.length > 0 ? [`export PATH=${shellQuote(bin.join(delimiter))}:"$PATH"`] : []),
    ...lines,
    ...(network === true ? ['exec "$@"'] : withLimitedNetwork(network || [])),
  ];
  return ['/bin/sh', '-c', script.join('\n'), 'intray'];
}

/**
 * Codex kills a model's whole command when its proxy refuses one request. So a request that it would refuse never gets
 * there: with no host it finds no proxy and no route, and with a list it meets a filter first.
 */
function withLimitedNetwork(hosts: readonly string[]): string[] {
  if (hosts.length === 0) {
    return [`unset ${[...HTTP_PROXIES, ...OTHER_PROXIES].join(' ')} NODE_USE_ENV_PROXY`, 'exec "$@"'];
  }
  const filter = [process.execPath, HOST_FILTER, hosts.join(',')].map(shellQuote).join(' ');
  // NODE_OPTIONS is for the project's programs, and may load what the filter cannot.
  const passOn = `[ -z "$NODE_OPTIONS" ] || set -- /usr/bin/env "NODE_OPTIONS=$NODE_OPTIONS" "$@"`;
  return [passOn, `unset NODE_OPTIONS ${OTHER_PROXIES.join(' ')}`, `exec ${filter} "$@"`];
}
