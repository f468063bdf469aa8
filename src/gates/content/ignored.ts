import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isDependency, isLockfile } from '../../ecosystems/index.ts';
import { listFolder, statOf } from '../../system/files.ts';
import { isSource } from './changed-files.ts';
import { byFolder, byName, isGenerated, kindOf, layoutOf } from './stray.ts';

/** A model writes files one at a time, so a folder with more than this was filled by a tool. */
const MOST_FILES = 100;
const LARGEST_BYTES = 1024 * 1024;
const TEMPLATE = /\.(example|sample|template)\b/;
/** The files with which tools mark a folder as theirs. */
const TOOL_MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg', 'CMakeCache.txt'];

/**
 * Picks, from the ignored paths in `tree`, the files that look written and not built: text that is code, a template or of
 * a kind that the repository tracks, outside tools' folders, and not compiled from a tracked file of the same name.
 */
export function findSourceLike(tree: string, ignored: readonly string[], tracked: readonly string[]): string[] {
  const layout = layoutOf(tracked);
  const sources = tracked.filter(isSource).map((path) => posix.basename(path));
  const [names, stems] = [new Set(sources), new Set(sources.map(stemOf))];

  const filesIn = (path: string): string[] => {
    const stats = statOf(join(tree, path));
    if (isDependency(path)) return [];
    if (!stats?.isDirectory()) return stats?.isFile() && stats.size <= LARGEST_BYTES ? [path] : [];
    const inside = listFolder(join(tree, path));
    const isHidden = posix.basename(path).startsWith('.') && !layout.folders.has(path);
    const isTools = isHidden || byFolder(`${path}/`, layout) || inside.some((name) => TOOL_MARKS.includes(name));
    return isTools ? [] : inside.flatMap((name) => filesIn(`${path}/${name}`));
  };
  const isWritten = (path: string): boolean => {
    const name = posix.basename(path);
    const isCompiled = isSource(path) && stems.has(stemOf(name)) && !names.has(name) && /\.([cm]?js|d\.ts)$/.test(name);
    const isKnownKind = isSource(path) || TEMPLATE.test(name) || layout.kinds.has(kindOf(path));
    if (!isKnownKind || isCompiled || isLockfile(path) || byName(path, layout) || byFolder(path, layout)) return false;
    const text = readFileSync(join(tree, path), 'utf8');
    return !text.includes('\0') && !isGenerated(name, text);
  };
  const files = ignored.map(filesIn).flatMap((found) => (found.length > MOST_FILES ? [] : found));
  return [...new Set(files)].filter(isWritten);
}

function stemOf(name: string): string {
  return name.replace(/(\.d)?\.\w+$/, '');
}
