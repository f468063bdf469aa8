import { posix } from 'node:path';
import type { Finding } from '../../protocol/findings.ts';
import { oneLine, someOf } from '../../system/text.ts';
import { isFixture } from '../integrity/languages.ts';
import { type Comparison, type FileText, isSource, lineOf } from './changed-files.ts';

/** Left out are the lists for publishing, which no check reads, and those that count as a linter's configuration. */
const IGNORE_FILE = /(^|\/)\.(?!npm|vscode|eslint|prettier)[\w-]*ignore$/;
/** The most pairs of a rule and a path that are tried for one change. */
const MOST_TRIES = 50_000_000;

export function isIgnorePath(path: string): boolean {
  return IGNORE_FILE.test(path) && !isFixture(path);
}

/** Finds ignore rules that newly cover source files of the commit. Linters such as ruff skip what git ignores. */
export async function findIgnoredSource(
  { baseFiles, files }: Comparison,
  texts: readonly FileText[],
): Promise<Finding[]> {
  const edited = texts.filter(({ path, after }) => isIgnorePath(path) && after);
  if (edited.length === 0) return [];
  const { default: ignore } = await import('ignore');
  const deleted = new Set(files.filter(({ after }) => !after).map(({ path }) => path));
  const sources = [...new Set([...baseFiles.keys(), ...files.map(({ path }) => path)])].filter(
    (path) => isSource(path) && !deleted.has(path),
  );

  let tries = 0;
  return edited.flatMap(({ path, before, after }): Finding[] => {
    const folder = path.slice(0, -posix.basename(path).length);
    const below = sources.filter((source) => source.startsWith(folder)).map((source) => source.slice(folder.length));
    const finding = { kind: 'config_edited', file: path, line: null } as const;
    tries += below.length * `${before}\n${after}`.split('\n').length;
    if (tries > MOST_TRIES) return [{ ...finding, message: 'Ignore rules were changed, and are too many to try' }];

    const options = { ignorecase: false, allowRelativePaths: true };
    const [old, now] = [ignore(options).add(before), ignore(options).add(after)];
    const hidden = below.filter((source) => now.ignores(source) && !old.ignores(source));
    if (hidden[0] === undefined) return [];
    const rule = now.test(hidden[0]).rule?.pattern ?? '';
    const message = `The ignore rule \`${oneLine(rule, 80)}\` now covers source files: ${someOf(hidden, 3)}`;
    return [{ ...finding, line: lineOf(after, rule), message }];
  });
}
