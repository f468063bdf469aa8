import { join } from 'node:path';
import { isLockfile } from '../ecosystems/index.ts';
import { languageOf } from '../gates/integrity/languages.ts';
import { listChanges, writePatch } from '../git/diff.ts';
import { baseOf, commitOf } from '../protocol/state.ts';
import { readLines } from '../system/lines.ts';
import { attemptFolder, type TaskRun } from './run.ts';

/** As much of the change as a reviewer can be sent. */
export interface ReviewDiff {
  text: string;
  /** Lockfiles and deleted files that did not fit. Their names say enough. */
  summarised: string[];
  /** Other files that did not fit, or that git will not show. */
  unseen: string[];
}

/** One file's part of a patch. Past the room that there is, only its size is kept. */
interface Section {
  text: string;
  size: number;
  paths: string[];
  isDeleted: boolean;
}

/** The diff in at most `room` characters. The largest files are left out first, so that one hides no other. */
export async function readReviewDiff(run: TaskRun, room: number): Promise<ReviewDiff> {
  const [base, commit] = [run.state.work.change?.undoes ?? baseOf(run.state).commit, commitOf(run.state)];
  if (!commit) return { text: '', summarised: [], unseen: [] };
  const path = join(attemptFolder(run), 'review.diff');
  await writePatch(run.repo, base, commit, path, { binary: false });
  const sections = await readSections(path, room);

  const isRoutine = ({ isDeleted, paths }: Section): boolean =>
    isDeleted || (paths.length > 0 && paths.every(isLockfile));
  let left = room;
  const ranked = sections.toSorted((a, b) => Number(isRoutine(a)) - Number(isRoutine(b)) || a.size - b.size);
  const shown = new Set(ranked.filter(({ size, text }) => text.length === size && size <= left && (left -= size) >= 0));
  const text = sections.flatMap((section) => (shown.has(section) ? section.text : [])).join('');
  const summarised = sections.flatMap((section) => (!shown.has(section) && isRoutine(section) ? section.paths : []));

  const named = new Set([...summarised, ...[...shown].flatMap(({ paths }) => paths)]);
  // One NUL byte makes git call a source file binary, and show nothing of it.
  const isHidden = (file: string): boolean =>
    languageOf(file) !== undefined && text.includes(` and b/${file} differ\n`);
  const isCut = sections.some((section) => !shown.has(section) && !isRoutine(section));
  const files = (await listChanges(run.repo, base, commit)).map((change) => change.path);
  return { text, summarised, unseen: files.filter((file) => isHidden(file) || (isCut && !named.has(file))) };
}

async function readSections(path: string, room: number): Promise<Section[]> {
  const sections: Section[] = [];
  let [kept, isHeader] = [0, false];
  await readLines(path, room + 1, (line) => {
    if (line.startsWith('diff --git ')) {
      sections.push({
        text: '',
        size: 0,
        paths: /^diff --git a\/(.*) b\/\1$/.exec(line)?.slice(1) ?? [],
        isDeleted: false,
      });
      isHeader = true;
    }
    const section = sections.at(-1);
    if (!section) return;
    isHeader &&= !line.startsWith('@@');
    if (isHeader) {
      section.paths.push(...(/^rename (?:from|to) (.*)$/.exec(line)?.slice(1) ?? []));
      section.isDeleted ||= line.startsWith('deleted file mode');
    }
    section.size += line.length + 1;
    // Memory is bounded however many files there are.
    if (section.size <= room && (kept += line.length + 1) <= room * 20) section.text += `${line}\n`;
  });
  return sections;
}
