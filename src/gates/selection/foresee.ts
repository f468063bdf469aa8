import { setTimeout as sleep } from 'node:timers/promises';
import { type Member, memberOf } from '../../ecosystems/monorepo.ts';
import type { Gate } from '../../protocol/evidence.ts';
import { gateKey } from '../names.ts';
import { narrowSuite } from './narrow.ts';
import { literal } from './references.ts';
import { findSuite, type SuiteRequest } from './suite.ts';

const POLL_MS = 2000;

/** What tells which packages a task will change, before it has a commit. */
export interface Hints {
  prompt: string;
  listEdited: () => Promise<string[]>;
}

/**
 * The gates that a task's verdict is likely to run, anew each time that the guess changes. In a monorepo it goes by the
 * files edited so far, or else by the packages that the prompt names. The base's runs are kept by their commands, so a
 * wrong guess is never taken for the right one.
 */
export async function* foreseeGates(
  request: Omit<SuiteRequest, 'commit' | 'changed'>,
  { prompt, listEdited }: Hints,
  signal: AbortSignal,
): AsyncGenerator<Gate[]> {
  const onBase = { ...request, commit: request.base };
  const { gates, monorepos, change } = await findSuite(onBase);
  if (monorepos.length === 0) return yield gates;

  const members = monorepos.flatMap(({ before }) => before.members);
  const named = members
    .filter((member) => member === memberOf(members, request.repo.folder) || isNamed(member, prompt))
    .flatMap((member) => change.paths.find((path) => memberOf(members, path) === member) ?? []);
  const tried = new Set<string>();
  const isNew = (key: string): boolean => !tried.has(key) && Boolean(tried.add(key));
  for (;;) {
    const edited = await listEdited();
    const changed = edited.length > 0 ? edited : named;
    // A guess searches the whole commit, so another file of the same packages does not make one.
    const folders = new Set(changed.map((path) => memberOf(members, path)?.folder));
    if (changed.length > 0 && isNew(JSON.stringify([...folders]))) {
      const guess = (await narrowSuite(await findSuite({ ...onBase, changed }))).gates;
      // Only the tests' counts are needed by every verdict, and a guess is not worth more.
      const counted = guess.slice(0, guess.findLastIndex(({ kind }) => kind === 'test') + 1);
      if (isNew(counted.map(gateKey).join())) yield counted;
    }
    await sleep(POLL_MS, null, { signal });
  }
}

/** A name such as "core" may be any word, and counts only as a path or in backticks. */
function isNamed({ name, folder }: Member, prompt: string): boolean {
  const forms = [name, folder]
    .filter(Boolean)
    .map((it) => (/^\w+$/.test(it) ? `${it}/|\`${it}\`` : `${literal(it)}(?![\\w-])`));
  return new RegExp(`(?<![\\w-])(${forms.join('|')})`).test(prompt);
}
