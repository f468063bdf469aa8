import { delimiter, resolve } from 'node:path';
import type { Settings } from '../../protocol/settings.ts';
import type { Environment } from '../../sandbox/environment.ts';
import { Addresses } from './addresses.ts';
import { PRIVATE_LOOPBACK } from './plan.ts';

/** Nothing listens here, so a client fails where the usual port could be the user's own database. */
const DEAD_PORT = 1;

/** The task's variables for a command that has not started the services itself. */
export function taskVariables(settings: Settings, hasPrivateLoopback: boolean): Environment {
  const services = servicesOf(settings);
  const kinds = services.filter((service) => typeof service === 'string');
  let env = givenVariables(settings);
  for (const kind of kinds) {
    const addresses = new Addresses(kind, env, kinds.length < services.length);
    env = addresses.leadTo(hasPrivateLoopback ? addresses.read().port : DEAD_PORT);
  }
  return { ...env, ...(hasPrivateLoopback && services.length > 0 && { [PRIVATE_LOOPBACK]: '1' }) };
}

/** `env`, over the services' own. PATH is left to `taskPath`. */
export function givenVariables(settings: Settings): Environment {
  const own = servicesOf(settings).map((service) => (typeof service === 'string' ? {} : service.env));
  const { PATH: _path, ...env }: Environment = Object.assign({}, ...own, settings.env);
  return env;
}

/** The folders that `env` puts before the agent's PATH. */
export function taskPath({ env: { PATH = '' } }: Settings, cwd: string): string[] {
  return PATH.split(delimiter)
    .filter((folder) => folder && !/^\$\{?PATH\}?$/.test(folder))
    .map((folder) => resolve(cwd, folder));
}

/** One for each name, the last that was given. A read-only task has no gates, and gets none. */
export function servicesOf({ services, sandbox }: Settings): Settings['services'] {
  const byName = new Map(services.map((service) => [typeof service === 'string' ? service : service.name, service]));
  return sandbox === 'read-only' ? [] : [...byName.values()];
}

/**
 * For a fetch, which has credentials and a model's files. Almost any variable can have a program load one of those, as
 * NODE_OPTIONS and PATH do, so it gets only the addresses of registries and proxies.
 */
export function withOnlyUrls(settings: Settings): Settings {
  const urls = Object.entries(settings.env).filter(([, value]) => /^https?:\/\/\S+$/.test(value));
  return { ...settings, env: Object.fromEntries(urls), services: [] };
}
