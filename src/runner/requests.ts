import { join } from 'node:path';
import { languageOf } from '../gates/integrity/languages.ts';
import { listChanges, writePatch } from '../git/diff.ts';
import { baseOf, commitOf } from '../protocol/state.ts';
import { readSlice } from '../system/files.ts';
import { surveyProject } from '../workspace/project.ts';
import { planPrompt } from './prompts/plan.ts';
import { reviewPrompt } from './prompts/review.ts';
import { attemptFolder, type TaskRun } from './run.ts';

/** What a planner or reviewer is sent, whoever it is. */
export interface Question {
  prompt: string;
  diff?: string;
  /** The files that did not fit. */
  unseen: string[];
}

const DIFF_BYTES = 400_000;
/** Codex refuses a prompt of over 1,048,576 characters. */
const ROOM = 960_000;

export async function composeQuestion(run: TaskRun, subject: 'plan' | 'review'): Promise<Question> {
  const brief = run.promptContext;
  if (subject === 'plan') {
    const { files } = await surveyProject(run.repo, baseOf(run.state).commit);
    return { prompt: planPrompt(brief, [...files.keys()]), unseen: [] };
  }
  const diff = await readDiff(run, Math.min(DIFF_BYTES, ROOM - brief.objective.length));
  return { prompt: reviewPrompt(brief, diff), diff: diff.text, unseen: diff.unseen };
}

/** The diff, cut after the last whole file that fits. */
async function readDiff(run: TaskRun, room: number): Promise<{ text: string; unseen: string[] }> {
  const commit = commitOf(run.state);
  if (!commit) return { text: '', unseen: [] };
  const path = join(attemptFolder(run), 'review.diff');
  await writePatch(run.repo, baseOf(run.state).commit, commit, path, { binary: false });
  const head = readSlice(path, 0, room + 1);
  const isCut = head.length > room;
  const text = head.toString('utf8', 0, isCut ? head.lastIndexOf('\ndiff --git ') + 1 : undefined);
  const shown = new Set(
    text.split('\n').flatMap((line) => /^(?:[-+]{3} [ab]\/|rename (?:from|to) )(.*?)\t?$/.exec(line)?.[1] ?? []),
  );
  // One NUL byte makes git call a source file binary, and show nothing of it.
  const isHidden = (file: string): boolean =>
    languageOf(file) !== undefined && text.includes(` and b/${file} differ\n`);
  const paths = (await listChanges(run.repo, baseOf(run.state).commit, commit)).map((change) => change.path);
  return { text, unseen: paths.filter((file) => isHidden(file) || (isCut && !shown.has(file))) };
}
