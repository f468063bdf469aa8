import type { Container, Variables } from './reading/job.ts';

export type ServiceName = 'postgres' | 'redis';

/** Variables about CI's own machine, installers, caches and terminal, which would only mislead tools here. */
const OF_THE_MACHINE =
  /^(CI|LANG|DEBIAN_FRONTEND|TERM|TMPDIR|OS|PYTHON|GOTOOLCHAIN|GOBIN|PGDATA|RUSTC_WRAPPER|CARGO_(INCREMENTAL|TARGET_DIR|NET_\w+))$|^(UV|PIP|COVERAGE|POETRY|NPM_CONFIG|YARN|COREPACK|GITHUB|RUNNER|ACTIONS|GIT|DOCKER|FF|INTRAY|RUSTUP|SCCACHE|LD|DYLD)_|^(GO|PYTHON|NODE_)?PATH$|(^|_)HOME$|_VERSION$|COLOR|CACHE_?(DIR|FOLDER|KEY)|GO(MOD)?CACHE|PROXY|REGISTRY/i;
const OF_A_SERVICE = /^(PG[A-Z]+|(TEST_)?(POSTGRES|DATABASE|DB|REDIS|VALKEY)\w*)$/;
const SCHEMES: [ServiceName, RegExp][] = [
  ['postgres', /^(jdbc:)?(postgres|postgis|pgsql)[\w+]*:\/\//],
  ['redis', /^(redis|valkey):\/\//],
];
export const UNRESOLVED = /\$[{\w(]/;

export function serviceOf({ image }: Container): ServiceName | undefined {
  const name = image.replace(/[:@][^/]*$/, '').replace(/.*\//, '');
  if (/^(postgres(ql)?|postgis|pgvector)$/.test(name)) return 'postgres';
  return /^(redis|valkey)$/.test(name) ? 'redis' : undefined;
}

/** The variables that mean something outside CI, whether or not their values are known. */
export function portable(env: Variables): [string, string][] {
  return Object.entries(env).filter(([name]) => /^[A-Za-z_]\w*$/.test(name) && !OF_THE_MACHINE.test(name));
}

/** The literal variables, with each service that intray starts at localhost. */
export function localVariables(env: Variables, containers: readonly Container[]): Variables {
  const started = containers.filter(serviceOf);
  const hosts = started.flatMap((container) => container.hosts);
  const entries = portable(env)
    .filter(([, value]) => !UNRESOLVED.test(value) && !value.includes('\0'))
    .map(([name, value]): [string, string] => [name, atLocalhost(name, value, hosts)]);
  // The address of a server that intray does not start could be that of the user's own.
  const isForeign = (value: string): boolean =>
    /^(jdbc:)?(?!https?:|file:|sqlite)[\w+]+:\/\//.test(value) &&
    !(
      /[/@](localhost|127\.0\.0\.1|0\.0\.0\.0)([:/]|$)/.test(value) &&
      SCHEMES.some(([service, scheme]) => scheme.test(value) && started.some((each) => serviceOf(each) === service))
    );
  return Object.fromEntries(entries.filter(([, value]) => !isForeign(value)));
}

/** What a server must know to be like its container. */
export function containerVariables(container: Container): Variables {
  const { env, port } = container;
  if (serviceOf(container) === 'redis') return port ? { REDIS_URL: `redis://localhost:${port}` } : {};
  const own = Object.entries(env).filter(
    ([name, value]) => /^POSTGRES_(USER|PASSWORD|DB)$/.test(name) && !UNRESOLVED.test(value),
  );
  return { ...Object.fromEntries(own), ...(port && { PGPORT: port }) };
}

export function isServiceVariable(name: string, value: string): boolean {
  return OF_A_SERVICE.test(name) || SCHEMES.some(([, scheme]) => scheme.test(value));
}

/** "postgres" is as often a user, a database or a scheme, so it is replaced only in the place of a host. */
function atLocalhost(name: string, value: string, hosts: readonly string[]): string {
  if (hosts.includes(value)) return /HOST|SERVER|ADDR/i.test(name) ? 'localhost' : value;
  return value.replace(/(?<=@|\/\/(?![^/]*@)|\bhost=)[\w.-]+|^[\w.-]+(?=:\d+$)/gi, (host) =>
    hosts.includes(host) ? 'localhost' : host,
  );
}
