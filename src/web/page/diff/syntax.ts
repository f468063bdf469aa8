// The grammars are large, so the page loads this file only when it is about to show code.
import { refractor } from 'refractor';
import docker from 'refractor/docker';
import toml from 'refractor/toml';
import tsx from 'refractor/tsx';

export interface Syntax {
  language: string;
  refractor: { highlight: (text: string, language: string) => unknown };
}

for (const grammar of [docker, toml, tsx]) refractor.register(grammar);
refractor.alias({
  c: ['h'],
  cpp: ['cc', 'cxx', 'hpp'],
  javascript: ['mjs', 'cjs'],
  rust: ['rs'],
  typescript: ['mts', 'cts'],
});

/** A grammar is found by the file's extension, or by its whole name if it has none. */
export function syntaxOf(path: string): Syntax | undefined {
  const language = path.split(/[./]/).at(-1)?.toLowerCase() ?? '';
  if (!refractor.listLanguages().includes(language)) return undefined;
  // The diff library takes a list of nodes, where refractor gives their root.
  return { language, refractor: { highlight: (text) => refractor.highlight(text, language).children } };
}
