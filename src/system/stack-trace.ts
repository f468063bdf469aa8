import { SourceMap, type SourceMapPayload } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { readCache } from './files.ts';

/** A frame's file, line and column. The file is in brackets if the function has a name, and may contain spaces. */
const FRAME = /(?<=^ +at (?:async |.* \()?)(\/.+\.js):(\d+):(\d+)/gm;

/**
 * Rewrites the frames of a stack trace that are in intray's bundle to name the source files. Node's own
 * `--enable-source-maps` would read every chunk's map at each start; this reads them only when there is a trace to show.
 */
export function mapStackTrace(stack: string): string {
  const bundle = dirname(fileURLToPath(import.meta.url));
  const maps = new Map<string, SourceMap | undefined>();
  return stack.replace(FRAME, (frame, file: string, line: string, column: string) => {
    if (dirname(file) !== bundle) return frame;
    if (!maps.has(file)) maps.set(file, readMap(`${file}.map`));
    const entry = maps.get(file)?.findEntry(Number(line) - 1, Number(column) - 1);
    if (!entry || !('originalSource' in entry) || !entry.originalSource) return frame;
    const source = relative(dirname(bundle), join(bundle, entry.originalSource));
    return `${source}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
  });
}

/** A map that cannot be read must not hide the error that is being reported. */
function readMap(path: string): SourceMap | undefined {
  try {
    const payload = readCache<SourceMapPayload>(path);
    return payload && new SourceMap(payload);
  } catch {
    return undefined;
  }
}
