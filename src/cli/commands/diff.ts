import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { findDiffFile, readDiff } from '../../client/diff.ts';
import { findHome } from '../../client/home.ts';
import { readLines } from '../../system/lines.ts';
import { paint } from '../../system/terminal.ts';
import { plain } from '../../system/text.ts';
import { type Common, print, printJson, warn } from '../output.ts';

export async function diff(options: Common, id: string): Promise<void> {
  const home = findHome(options.home);
  if (options.json) return printJson(await readDiff(home, id));
  const patch = await findDiffFile(home, id);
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
