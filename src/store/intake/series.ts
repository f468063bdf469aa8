import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { caseless, numbered, seriesOf } from '../../protocol/names.ts';
import { makeFolder, readCache, readText, statOf } from '../../system/files.ts';
import { type Home, taskPath } from '../home.ts';
import { findTask } from '../tasks/records.ts';

/** Whether a folder's name is in use in any letter case, so that a home can move to a case-insensitive disk. */
export function isNameTaken(home: Home, folder: string): boolean {
  if (statOf(taskPath(home, folder)) || statOf(taskPath(home, caseless(folder)))) return true;
  const spelling = readText(spellingPath(home, folder));
  return Boolean(spelling && statOf(taskPath(home, spelling)));
}

export function noteSpelling(home: Home, folder: string): void {
  if (folder === caseless(folder)) return;
  makeFolder(join(home.agent, 'spellings'));
  writeFileSync(spellingPath(home, folder), folder);
}

/** The highest number that a series has reached; 0 before its first task. */
export function lastInSeries(home: Home, series: string): number {
  let number = Number(readText(countPath(home, series))) || 0;
  while (isNameTaken(home, numbered(series, number + 1))) number++;
  return number;
}

/** A hint that saves counting from one, and keeps a deleted task's name from being used again. */
export function noteLastInSeries(home: Home, series: string, number: number): void {
  if (number === 1) return;
  makeFolder(join(home.agent, 'series'));
  writeFileSync(countPath(home, series), String(number));
}

/** The task that a name in `depends_on` means: the newest of a series, or else the task with that id. */
export function findDependency(home: Home, name: string, dependent: string): string | undefined {
  const series = seriesOf(name);
  const isOwn = seriesAt(home, dependent) === series;
  let passedSelf = false;
  for (let number = lastInSeries(home, series); number >= 1; number--) {
    const folder = numbered(series, number);
    // A task that names its own series means the drop before it.
    if (folder === dependent) passedSelf = true;
    else if ((passedSelf || !isOwn) && seriesAt(home, folder) === series) return folder;
  }
  return findTask(home, name);
}

function seriesAt(home: Home, folder: string): string | undefined {
  return readCache<{ accepted?: { series?: string } }>(taskPath(home, folder, 'task.json'))?.accepted?.series;
}

function spellingPath(home: Home, folder: string): string {
  return join(home.agent, 'spellings', caseless(folder));
}

function countPath(home: Home, series: string): string {
  return join(home.agent, 'series', series);
}
