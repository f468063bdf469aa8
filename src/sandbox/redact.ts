import { isSecretName } from './environment.ts';

export type Redact = (text: string) => string;

const SHORTEST = 8;

/** Blanks the agent's secrets, and what `copy` files hold, out of text that is about to leave for a model or a lead. */
export function redactor(namedVariables: readonly string[], copiedFiles: readonly string[]): Redact {
  const variables = Object.entries(process.env).flatMap(([name, value = '']) =>
    namedVariables.includes(name) || (isSecretName(name) && !value.startsWith('/')) ? [value] : [],
  );
  const secrets = [...new Set([...variables, ...copiedFiles.flatMap(secretsIn)])]
    .filter((secret) => secret.length >= SHORTEST)
    .toSorted((a, b) => b.length - a.length);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}

/** Redacts every string in a value, but for those under the keys in `spared`. */
export function redactAll<T>(redact: Redact, value: T, spared: readonly string[] = []): T {
  return JSON.parse(JSON.stringify(value), (key, item: unknown) =>
    typeof item === 'string' && !spared.includes(key) ? redact(item) : item,
  ) as T;
}

/** Each line, and each value that is more than a plain word such as "localhost". */
function secretsIn(content: string): string[] {
  return content.split(/\r?\n/).flatMap((line) => {
    const [, name = '', value = ''] = /^(.*?)\s*[=:]\s*["']?(.*?)["']?,?\s*$/.exec(line) ?? [];
    const password = /:\/\/[^/:@]*:([^/@]+)@/.exec(value)?.[1] ?? '';
    return [line.trim(), password, isSecretName(name) || !/^[a-z]*$/.test(value) ? value : ''];
  });
}
