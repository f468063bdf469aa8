import { seriesOf } from '../../protocol/names.ts';
import type { Home } from '../home.ts';
import { findDependency } from '../intake/series.ts';
import { readNotes } from './landing-notes.ts';
import { readState } from './records.ts';

export function redoName(folder: string): string {
  return seriesOf(`redo-${folder}`);
}

/** A task's folder, then that of the task which redoes it, and so on. A retry since takes a redo back. */
export function withRedos(home: Home, folder: string, dependent = ''): string[] {
  const folders = [folder];
  for (let last = folder; ;) {
    const { how, commit } = readNotes(home, last);
    const isRedone = how === 'redone' && commit === readState(home, last).work.commits.at(-1);
    const next = isRedone && findDependency(home, redoName(last), dependent);
    if (!next || next === dependent || folders.includes(next)) return folders;
    folders.push((last = next));
  }
}
