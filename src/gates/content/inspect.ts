import type { ChangedFile } from '../../git/diff.ts';
import type { Repo } from '../../git/repo.ts';
import type { Finding } from '../../protocol/findings.ts';
import type { KnownSecret } from '../../sandbox/known-secrets.ts';
import { groupBy } from '../../system/collections.ts';
import { plural, someOf } from '../../system/text.ts';
import { surveyProject } from '../../workspace/survey/project.ts';
import { type Comparison, type FileText, readSizes, readWithin, type SizedFile } from './changed-files.ts';
import { findChangedCi, isCiPath } from './ci.ts';
import { findNewDependencies, listsDependencies } from './dependencies.ts';
import { findIgnoredSource, isIgnorePath } from './ignore-rules.ts';
import { SecretSearch } from './secrets.ts';
import { StraySearch } from './stray.ts';

const MEGABYTE = 1024 * 1024;
const LARGEST_FILE = 5 * MEGABYTE;
/** Manifests, CI files and ignore files are held in memory together, up to this many characters. */
const MOST_SETTINGS_TEXT = 16 * MEGABYTE;
const MOST_OF_A_KIND = 10;

/** Reads a change for what a commit should not hold, and for edits to dependencies, CI and ignore rules. */
export async function inspectContent(
  repo: Repo,
  { base, commit, changes }: { base: string; commit: string; changes: readonly ChangedFile[] },
  known: readonly KnownSecret[],
): Promise<Finding[]> {
  if (changes.length === 0) return [];
  const [{ files: baseFiles }, files] = await Promise.all([surveyProject(repo, base), readSizes(repo, changes)]);
  const comparison: Comparison = { repo, base, commit, baseFiles, files };
  const secrets = new SecretSearch(comparison, known);
  const strays = new StraySearch(comparison);
  const oldBlobs = new Set(files.map(({ before }) => before));
  const isMoved = ({ after }: SizedFile): boolean => oldBlobs.has(after);

  const settings: FileText[] = [];
  let room = MOST_SETTINGS_TEXT;
  const unread = new Set(files.filter((file) => isSettings(file.path) || (file.after && !isMoved(file))));
  for await (const text of readWithin(repo, [...unread])) {
    if (text.file.after && !isMoved(text.file)) {
      if (!(await secrets.read(text))) continue;
      strays.read(text);
    }
    if (isSettings(text.path)) {
      const length = text.before.length + text.after.length;
      if (length > room) continue;
      room -= length;
      settings.push(text);
    }
    unread.delete(text.file);
  }

  const large = files.filter((file) => file.size > LARGEST_FILE && file.oldSize <= LARGEST_FILE && !isMoved(file));
  return fold([
    ...(await secrets.findings()),
    ...large.map(describeLarge),
    ...describeUnread([...unread].filter((file) => !large.includes(file))),
    ...(await strays.findings()),
    ...(await findNewDependencies(comparison, settings)),
    ...(await findChangedCi(settings)),
    ...(await findIgnoredSource(comparison, settings)),
  ]);
}

function isSettings(path: string): boolean {
  return isCiPath(path) || isIgnorePath(path) || listsDependencies(path);
}

function describeLarge({ path, size, before }: SizedFile): Finding {
  const megabytes = `${(size / MEGABYTE).toFixed(1)} MB`;
  const what = before ? `The file grew to ${megabytes}` : `A file of ${megabytes} was added`;
  return { kind: 'large_file', file: path, line: null, message: `${what}, which is over the limit of 5 MB` };
}

function describeUnread(files: readonly SizedFile[]): Finding[] {
  if (files.length === 0) return [];
  const paths = files.map(({ path }) => path);
  const message = `The change is too large to inspect whole, so ${plural(files.length, 'file')} may hold a secret: ${someOf(paths, 3)}`;
  return [{ kind: 'stray_file', file: null, line: null, message }];
}

/** Keeps the first few findings of each kind, and counts the rest in one more. */
function fold(findings: readonly Finding[]): Finding[] {
  return [...groupBy(findings, ({ kind }) => kind).values()].flatMap((alike) => {
    const rest = alike.slice(MOST_OF_A_KIND);
    if (rest.length <= 1) return alike;
    const paths = [...new Set(rest.flatMap(({ file }) => file ?? []))];
    const message = `There are ${rest.length} more findings of this kind, in ${someOf(paths, 5)}`;
    return [...alike.slice(0, MOST_OF_A_KIND), { kind: alike[0].kind, file: null, line: null, message }];
  });
}
