import { isSecretName } from './environment.ts';

export type Redact = (text: string) => string;

const SHORTEST = 8;
/** A plain word, a number, or the address of a server with no login, query or long path segment. */
const NO_SECRET =
  /^([a-z]*|[\d.]+|(\w+:\/\/)?(localhost|[a-z\d-]+(\.[a-z\d-]+)+(?<=\.([a-z]{2,6}|\d+)))(:\d+)?(\/[a-z_-]*\d?)*)$/;

/**
 * Blanks the agent's secrets, and what `copy` files hold, out of what commands print and models say. A value that the
 * lead wrote in `known` is no secret, as with PGPASSWORD=postgres and a task about postgres.
 */
export function redactor(namedVariables: readonly string[], copiedFiles: readonly string[], known = ''): Redact {
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    namedVariables.includes(name) || (isSecretName(name) && !value.startsWith('/')) ? secretsOf(name, value) : [],
  );
  const secrets = [...new Set([...variables, ...copiedFiles.flatMap(secretsIn)])]
    .filter((secret) => secret.length >= SHORTEST && !known.includes(secret))
    .toSorted((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

/** Redacts every string in a value, but for those under the keys in `spared`. */
export function redactAll<T>(redact: Redact, value: T, spared: readonly string[] = []): T {
  return JSON.parse(JSON.stringify(value), (key, item: unknown) =>
    typeof item === 'string' && !spared.includes(key) ? redact(item) : item,
  ) as T;
}

/** The value of each line that sets one, and any other line whole, as those of a private key. */
function secretsIn(content: string): string[] {
  return content.split(/\r?\n/).flatMap((line) => {
    const [, name, value = ''] = /^(.*?)\s*[=:]\s*["']?(.*?)["']?,?\s*$/.exec(line) ?? [];
    // Base64 ends in "=", and is no setting.
    return name === undefined || /^=*$/.test(value) ? [line.trim()] : secretsOf(name, value);
  });
}

function secretsOf(name: string, value: string): string[] {
  const password = /:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1] ?? '';
  return isSecretName(name) || !NO_SECRET.test(value) ? [value, password] : [];
}
