import { createReadStream, readFileSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { commitOf } from '../../protocol/state.ts';
import { findHome } from '../../store/home.ts';
import { findPatch } from '../../store/tasks/attempts.ts';
import { readState, requireTask } from '../../store/tasks/records.ts';
import { readLines } from '../../system/lines.ts';
import { paint } from '../../system/terminal.ts';
import { plain } from '../../system/text.ts';
import { type Common, print, printJson, warn } from '../output.ts';

export async function diff(options: Common, id: string): Promise<void> {
  const home = findHome(options.home);
  const folder = requireTask(home, id);
  const patch = findPatch(home, folder);
  if (options.json) {
    const state = readState(home, folder);
    const facts = {
      task_id: state.task_id,
      base_commit: state.work.base?.commit ?? null,
      commit: commitOf(state),
      files_modified: state.work.change?.files ?? [],
    };
    return printJson({ ...facts, diff: patch ? readFileSync(patch, 'utf8') : '' });
  }
  if (!patch) return warn('The task has changed nothing.');
  // Into a pipe it goes byte for byte, for `git apply`.
  if (!process.stdout.isTTY) return pipeline(createReadStream(patch), process.stdout, { end: false });
  await readLines(patch, 10_000, (line) => print(colour(plain(line))));
}

function colour(line: string): string {
  if (/^(diff |--- |\+\+\+ )/.test(line)) return paint('bold', line);
  if (line.startsWith('@@')) return paint('cyan', line);
  return line.startsWith('+') ? paint('green', line) : line.startsWith('-') ? paint('red', line) : line;
}
