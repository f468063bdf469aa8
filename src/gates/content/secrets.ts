import { tryGit } from '../../git/git.ts';
import type { Finding } from '../../protocol/findings.ts';
import { type KnownSecret, secretsInSettings } from '../../sandbox/known-secrets.ts';
import { type Comparison, type FileText, lineOf } from './changed-files.ts';

/** Every rule needs a long token or a login. Text without one does not load the rules. */
const MAY_MATCH = /[\w+/=-]{20}|:\/\/[^\s/]{1,512}@|_authToken=/;
const ENV_FILE = /(^|\/)\.env(\.(local|prod|production|staging))*$/;
const MOST_SUSPECTS = 1000;

/** Looks for secrets that a change adds. No message holds a secret's value. */
export class SecretSearch {
  readonly #comparison: Comparison;
  readonly #known: readonly KnownSecret[];
  readonly #suspects: (KnownSecret & { file: string; line: number | null })[] = [];

  constructor(comparison: Comparison, known: readonly KnownSecret[]) {
    this.#comparison = comparison;
    this.#known = known;
  }

  /** Returns false if there were too many matches to read all of the file. */
  async read({ path, before, after }: FileText): Promise<boolean> {
    if (this.#suspects.length >= MOST_SUSPECTS) return false;
    const matches = [
      ...this.#known.filter(({ value }) => after.includes(value)),
      ...(MAY_MATCH.test(after) ? await (await import('./secret-rules.ts')).matchRules(path, after) : []),
      ...(ENV_FILE.test(path) ? secretsInSettings(after, 'a setting of a .env file') : []),
    ];
    const seen = new Set<string>();
    for (const { kind, value } of matches) {
      if (seen.has(value)) continue;
      if (seen.add(value).size > MOST_SUSPECTS) return false;
      if (before.includes(value)) continue;
      // The copy lets go of the file's text, which V8 keeps alive for as long as a slice of it is.
      this.#suspects.push({ kind, value: Buffer.from(value).toString(), file: path, line: lineOf(after, value) });
    }
    return true;
  }

  /** One finding for each kind of secret in a file, without those that the base has already. */
  async findings(): Promise<Finding[]> {
    if (this.#suspects.length === 0) return [];
    const { repo, base } = this.#comparison;
    const input = `${this.#suspects.flatMap(({ value }) => linesOf(value)).join('\n')}\n`;
    const { stdout } = await tryGit(repo.store, ['grep', '--no-color', '-ahoF', '-f', '-', base], { input });
    const inBase = [...new Set(stdout.toString().split('\n'))].join('\n');
    const added = this.#suspects.filter(({ value }) => !linesOf(value).every((line) => inBase.includes(line)));
    return added
      .filter(
        ({ file, line, kind }, index) =>
          added.findIndex((other) => other.file === file && (other.line === line || other.kind === kind)) === index,
      )
      .map(({ kind, file, line }) => ({ kind: 'secret', file, line, message: `A secret was added: ${kind}` }));
  }
}

/** git grep matches within a line, and a private key has several. */
function linesOf(value: string): string[] {
  return value.split('\n').flatMap((line) => line.trim() || []);
}
