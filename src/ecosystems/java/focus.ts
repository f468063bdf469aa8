import { posix } from 'node:path';
import type { Focus } from '../focus.ts';

export const focus: Focus = {
  files: /(^|\/)src\/test\/java\/.*(Tests?|IT)\.java$/,
  // Spring finds these by scanning, and a second class in the file can be used without naming the file.
  affectsOthers: (_path, text) =>
    /@(\w*Configuration|Component|SpringBootApplication|Entity|BeforeSuite)\b|\bSystem\.setProperty\b/.test(text) ||
    (text.match(/^(\w+ )*(class|interface|enum|record) /gm) ?? []).length > 1,
  sharesProcess: () => true,
  imports: {
    namesOf: (path) => [posix.basename(path, '.java')],
    namesIn: (_path, text) => text.match(/\b[A-Z]\w*/g) ?? [],
  },
  packageOf: (path) => path.slice(0, path.indexOf('src/test/java/')),
};
