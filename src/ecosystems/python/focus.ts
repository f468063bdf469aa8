import { posix } from 'node:path';
import type { Focus } from '../focus.ts';

/** Test modules share one process, so a top-level call, an assignment or a session's fixture can affect the others. */
const LASTING_EFFECT =
  /^[\w.]+(\(|(\.\w+|\[.*\]) *\+?=)|\bsys\.(path|modules)\b|\bscope *= *['"](session|package)|\b(pytest_plugins|load_tests)\b/m;
const IMPORT_OR_NAME = /^[ \t]*(?:from|import) [^\n(]*(?:\([^)]*\))?|['"][\w./:]+['"]|\w\S{0,200}\.py\b/gm;

export const focus: Focus = {
  files: /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/,
  affectsOthers: (_path, text) => LASTING_EFFECT.test(text),
  sharesProcess: () => true,
  imports: {
    namesOf: (path) => [posix.basename(path, '.py')],
    namesIn: (_path, text) =>
      (text.replaceAll('\\\n', ' ').match(IMPORT_OR_NAME) ?? []).flatMap((found) => found.split(/\W+/)),
  },
  onlyChecksTypes: (command) =>
    /^((uv|poetry|pdm) run( --[\w-]+)* )?(python3? -m )?(mypy|pyright|ty check)( [\w./=-]+)*$/.test(command),
};
