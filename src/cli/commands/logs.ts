import { once } from 'node:events';
import { relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LONGEST_EVENT } from '../../backends/codex/events.ts';
import { narrate } from '../../backends/codex/narrate.ts';
import { isActive } from '../../protocol/state.ts';
import { findHome, taskPath } from '../../store/home.ts';
import { listLogs } from '../../store/tasks/attempts.ts';
import { readState, requireTask } from '../../store/tasks/records.ts';
import { readSlice } from '../../system/files.ts';
import { LineSplitter } from '../../system/lines.ts';
import { paint } from '../../system/terminal.ts';
import { plain } from '../../system/text.ts';
import { type Common, toSafeJson, warn } from '../output.ts';

const CHUNK = 256 * 1024;

/** Prints every log of a task in order. With `--json` each line is an object of its own. */
export async function logs(options: Common & { follow?: boolean }, id: string): Promise<void> {
  const home = findHome(options.home);
  const folder = requireTask(home, id);
  const readers = new Map<string, { position: number; splitter: LineSplitter; lines: string[] }>();
  let current = '';

  const flush = async (path: string, lines: string[]): Promise<void> => {
    const log = relative(taskPath(home, folder), path);
    const shown =
      options.json || !path.endsWith('.jsonl')
        ? lines.splice(0)
        : lines.splice(0).flatMap((line) => narrate(line) ?? []);
    if (shown.length === 0) return;
    const heading = current === log || options.json ? '' : `${current && '\n'}${paint('bold', `== ${plain(log)}`)}\n`;
    current = log;
    const text = options.json ? shown.map((line) => toSafeJson({ log, line }, 0)).join('\n') : plain(shown.join('\n'));
    if (!process.stdout.write(`${heading}${text}\n`)) await once(process.stdout, 'drain');
  };

  for (let isLast = false; !isLast; await sleep(isLast ? 0 : 200)) {
    const state = readState(home, folder);
    isLast = !options.follow || !isActive(state);
    for (const path of listLogs(home, folder)) {
      const lines: string[] = [];
      const reader = readers.get(path) ?? {
        position: 0,
        lines,
        splitter: new LineSplitter(LONGEST_EVENT, (line) => lines.push(line)),
      };
      readers.set(path, reader);
      for (let chunk; (chunk = readSlice(path, reader.position, CHUNK)).length > 0; reader.position += chunk.length) {
        reader.splitter.write(chunk);
        await flush(path, reader.lines);
      }
      if (isLast) reader.splitter.end();
      await flush(path, reader.lines);
    }
  }
  if (readers.size === 0) warn('The task has no logs: it has not run yet, or they have expired.');
}
