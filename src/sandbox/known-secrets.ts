import { isSecretName } from './environment.ts';

export interface KnownSecret {
  /** What the value is, in words that are safe to show. */
  kind: string;
  value: string;
}

/** The last word of a name decides: API_KEY holds a secret, and KEY_FILE or AUTH_PROVIDER does not. */
const HOLDS_SECRET = /(KEY(_BASE)?|TOKEN|SECRET|PASS(W(OR)?D|PHRASE)?|CREDENTIALS?|AUTH|_PAT)["']?$/i;
const PUBLIC_NAME = /PUBLIC|PUBLISHABLE/i;
const PLACEHOLDER =
  /example|change[-_]?(me|this)|placeholder|dummy|your[-_]|x{6}|0{12}|^[$<{%]|^(my|test|dev)?[-_]?(password|passw0rd|secret|postgres|mysql|admin|root|test)[-_]?\d*!?$/i;
const PATH = /^(~|\.{0,2})\/[\w./-]*$|\.(pem|key|json|p12)$/;

/**
 * The values in the agent's variables and in `copy` files that a commit must not hold. A match stops a task, so this
 * takes fewer values than redaction does: only those that look like a credential.
 */
export function knownSecrets(namedVariables: readonly string[], copiedFiles: readonly string[]): KnownSecret[] {
  const variables = Object.entries(process.env)
    .filter(([name]) => namedVariables.includes(name) || isSecretName(name))
    .flatMap(([name, text = '']) =>
      credentialsOf(name, text).map((value) => ({ kind: `the value of the agent's variable ${name}`, value })),
    );
  return [...variables, ...copiedFiles.flatMap((text) => secretsInSettings(text, 'a value from a "copy" file'))];
}

/** The credentials in a file of settings such as .env, or in a key file. */
export function secretsInSettings(text: string, kind: string): KnownSecret[] {
  if (text.includes('-----BEGIN CERTIFICATE') && !text.includes('PRIVATE KEY')) return [];
  return text.split('\n').flatMap((whole) => {
    const line = whole.trim().slice(0, 4096);
    // The first line of an OpenSSH key is the same in every key of its type.
    if (line.startsWith('b3BlbnNzaC1rZXkt')) return [];
    const [, name = '', rest = line] = /^([^=]*?)\s?[=:](?!\/\/|=*$)\s*(.*)$/.exec(line) ?? [];
    const value = /^(["'])(.*?)\1/.exec(rest)?.[2] ?? rest.replace(/\s#.*|,$/, '').trim();
    return credentialsOf(name.trim(), value).map((each) => ({ kind, value: each }));
  });
}

/** The password in a URL, if it looks like a real one. */
export function passwordIn(url: string): string | undefined {
  const password = /:\/\/[^/:@]*:([^/@]+)@/.exec(url)?.[1];
  return password && isPassword(password) ? password : undefined;
}

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

function credentialsOf(name: string, value: string): string[] {
  if (PUBLIC_NAME.test(name)) return [];
  if (value.includes('://')) {
    const tokens = isSecretName(name) ? value.split(/[/?&=@:]/).filter(isRandom) : [];
    return [passwordIn(value) ?? [], tokens].flat();
  }
  return (HOLDS_SECRET.test(name) && isPassword(value)) || (!/ID["']?$/i.test(name) && isRandom(value)) ? [value] : [];
}

/** More than a word or two: it mixes letters with digits, or it is long. */
function isPassword(value: string): boolean {
  if (value.length < 8 || isPlaceholder(value) || PATH.test(value)) return false;
  return value.length >= 20 || (/\d/.test(value) && /[a-z]/i.test(value)) || /([a-z][A-Z].*){3}/.test(value);
}

/** A token that is a credential under any name. Hashes in hex, and those of lockfiles, are not. */
function isRandom(value: string): boolean {
  if (!/^[\w+/=.-]{24,}$/.test(value) || /^sha\d+-/.test(value) || isPlaceholder(value) || PATH.test(value)) {
    return false;
  }
  return value
    .split(/[-_./]/)
    .some((part) => part.length >= 16 && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(part)));
}
