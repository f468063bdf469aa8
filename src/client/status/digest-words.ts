import { compact, duration, grouped } from '../../system/figures.ts';
import { oneLine, paragraphs, plain, plural } from '../../system/text.ts';
import { subjectOf } from '../home.ts';
import type { Digest, DigestEntry } from './digest.ts';
import { describePlace } from './landing-words.ts';

export const SECTIONS = [
  ['needs_you', 'Needs you'],
  ['ready', 'Ready'],
  ['failed', 'Failed'],
  ['finished', 'Passed, with nothing left to land'],
] as const;

/** The digest as a page to mail or post. */
export function digestMarkdown(digest: Digest): string {
  const entry = (task: DigestEntry): string =>
    [
      `- ${code(task.task_id)} ${escape(task.title)} (${figuresOf(task)})`,
      ...[standingOf(task), ...task.doubts.map((doubt) => `Doubt: ${doubt}`)].filter(Boolean).map(escape),
      ...(task.pull_request?.url ? [`<${new URL(task.pull_request.url).href}>`] : []),
      `Next: ${task.next.map(code).join(' or ')}`,
    ].join('\n  - ');
  const sections = SECTIONS.filter(([key]) => digest[key].count > 0).map(([key, title]) => {
    const { count, tasks } = digest[key];
    const rest = count > tasks.length && `And ${grouped(count - tasks.length)} more.`;
    return paragraphs(`## ${title} (${grouped(count)})`, tasks.map(entry).join('\n'), rest);
  });
  const next = digest.next.length > 0 && `Next: ${digest.next.map(code).join(', ')}`;
  return paragraphs(
    '# intray digest',
    escape(headlineOf(digest)),
    ...sections,
    queueNotes(digest).map(escape).join(' '),
    next,
  );
}

export function headlineOf({ since, totals: { tasks, passed, seconds, tokens } }: Digest): string {
  const period = `Since ${clockTime(since)}`;
  if (tasks === 0) return `${period}: no task has stopped.`;
  const share = `${grouped(passed)} of ${plural(tasks, 'task')} passed`;
  return `${period}: ${share}, in ${duration(seconds)} of work and ${compact(tokens)} tokens.`;
}

/** Why a task stopped, or where its passed work stands. */
export function standingOf({ verdict, reason, stack, pull_request }: DigestEntry): string {
  if (pull_request) {
    const { state, problem } = pull_request;
    return [`Pull request ${state}.`, problem?.message, problem?.cure].filter(Boolean).join(' ');
  }
  if (stack) return describePlace(stack);
  return reason && verdict !== 'PASS' ? `${verdict ?? 'WAITING'} ${reason.code}: ${reason.message}` : '';
}

export function figuresOf({ diffstat, seconds, tokens }: DigestEntry): string {
  const size = diffstat?.files ? `+${compact(diffstat.insertions)} -${compact(diffstat.deletions)}, ` : '';
  return `${size}${duration(seconds)}, ${compact(tokens)} tokens`;
}

export function queueNotes({ running, queued, earlier_failures, held, pauses }: Digest): string[] {
  return [
    running + queued > 0 ? `${grouped(running)} running, ${grouped(queued)} queued.` : '',
    earlier_failures > 0 ? `${plural(earlier_failures, 'earlier failure')} left open.` : '',
    held ? 'The queue is paused by hand.' : '',
    ...pauses.map(
      (pause) =>
        `${subjectOf(pause)} is paused (${pause.code}) until ${clockTime(pause.resume_at)}. ${oneLine(pause.message, 500)} ${pause.cure}`,
    ),
  ].filter(Boolean);
}

function clockTime(time: string): string {
  return new Date(time).toString().slice(0, 21).replace(` ${new Date().getFullYear()}`, '');
}

/** A model's words must not become a link, an image, HTML or a mention where the page is posted. */
function escape(text: string): string {
  return oneLine(text, 1000)
    .replace(/[\\`*[\]<>&~|@#]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&')
    // Sites link addresses and mentions after they have read the escapes. A word joiner, which has no width, stops that.
    .replace(/@(?=\w)|:(?=\/\/)|\bwww(?=\.)/gi, '$&\u2060');
}

function code(text: string): string {
  const line = plain(text).replaceAll('\n', ' ');
  const ticks = '`'.repeat(Math.max(0, ...(line.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``;
}
