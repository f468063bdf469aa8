import { git } from '../../git/git.ts';
import type { Repo } from '../../git/repo.ts';
import { rememberRecent } from '../../system/recent.ts';
import { clip, oneLine, paragraphs, plain, titleOf } from '../../system/text.ts';
import { readRedactor, type TaskRun } from '../run.ts';

const TRAILER = /^[\w-]+\s*:\s/;
/** Only intray says which task a commit is. Git looks for no trailer below a line of scissors. */
const RESERVED = /^\s*Intray-[\w-]*\s*:|-{4} >8 -{4}/i;
/** Trailers that speak for a person or steer a forge, which some tools find anywhere in a message. */
const CLAIM = /^\s*([\w-]+-(by|to)|cc|change-id|skip-checks)\s*:/i;
const SKIP_CI = / ?\[((skip|no)[ -](ci|actions)|(ci|actions)[ -]skip)\]/gi;
const recentSubjects = rememberRecent<string[]>(8);

/** The message of the task's commit: the lead's, else the executor's latest, else the start of the prompt. */
export function commitMessage(run: TaskRun, proposed?: string): string {
  const { prompt, task_id } = run.task;
  const trailer = `Intray-Task: ${oneLine(task_id, 1000)}`;
  const leads = linesOf(run.settings.commit_message ?? '')
    .join('\n')
    .trim();
  // The lead's own trailers count only if they stay in the last paragraph.
  if (leads) return `${leads}${endsInTrailers(leads) ? '\n' : '\n\n'}${trailer}`;
  const [subject, whole] = [titleOf(prompt, 72), titleOf(prompt, 2000)];
  const executors = [proposed, run.state.evidence?.result.commit_message]
    .map((text) => text && tidy(readRedactor(run)(text)))
    .find(Boolean);
  return paragraphs(executors ?? paragraphs(subject, whole !== subject && whole), trailer);
}

/** The subjects of the last few commits that intray did not make, which show the repository's style. */
export function readSubjects(repo: Repo, commit: string): Promise<string[]> {
  return recentSubjects(commit, async () => {
    const others = ['--no-merges', '--basic-regexp', '--invert-grep', '--grep=^Intray-Task: '];
    const format = ['--no-show-signature', '--encoding=UTF-8', '--format=%s'];
    const log = await git(repo.store, ['log', '-8', ...others, ...format, commit, '--']);
    return log.split('\n').flatMap((subject) => oneLine(subject, 120) || []);
  });
}

/** A model's text as a subject and a body, with no trailers. */
function tidy(text: string): string {
  const [subject = '', ...rest] = linesOf(clip(text, 8000).replace(SKIP_CI, '')).join('\n').trim().split('\n');
  const body = rest.filter((line) => !CLAIM.test(line)).join('\n');
  const message = paragraphs(oneLine(subject), body.replace(/\n{3,}/g, '\n\n').replace(/^\n+|\n+$/g, ''));
  return endsInTrailers(message) && !/^BREAKING-CHANGE:/m.test(message)
    ? message.slice(0, message.lastIndexOf('\n\n'))
    : message;
}

function linesOf(text: string): string[] {
  return plain(text)
    .split('\n')
    .filter((line) => !RESERVED.test(line))
    .map((line) => line.trimEnd());
}

function endsInTrailers(message: string): boolean {
  const last = message.split('\n\n').slice(1).at(-1);
  return last?.split('\n').every((line) => TRAILER.test(line)) ?? false;
}
