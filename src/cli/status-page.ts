import { subjectOf } from '../client/home.ts';
import { describeRun, isCutShort } from '../client/status/landing-words.ts';
import type { Overview, Row } from '../client/status/overview.ts';
import type { LandingRun } from '../protocol/landing.ts';
import { cachedNote, compact, duration, grouped } from '../system/figures.ts';
import { paint, type Style } from '../system/terminal.ts';
import { oneLine, plain, plural } from '../system/text.ts';
import { fit, widthOf } from './columns.ts';
import { describePullRequest, NO_AGENT } from './output.ts';

const MOST_ROWS = 30;
const FIGURES_WIDTH = 25;

interface Layout {
  all: boolean;
  /** How many task files wait in the inbox. */
  untaken: number;
  width: number;
}

const hasFigures = ({ state, repo }: Row): boolean => state !== 'pending' && repo !== null;
const activityOf = ({ activity }: Row): string => activity ?? '';
const progressOf = ({ progress, activity }: Row): string => `${progress}% ${activity}`;
const endingOf = ({ settled, pull_request, reason, title }: Row): string =>
  `${settled ?? pull_request?.state ?? reason?.code ?? 'passed'}: ${title}`;

/** The morning page: what needs a decision comes first. */
export function statusPage({ groups, ...queue }: Overview, { all, untaken, width }: Layout): string {
  const first = <T>(items: T[], most = MOST_ROWS): T[] => (all ? items : items.slice(0, most));
  const closed = all ? groups.closed : [];
  const listed = Object.values({ ...groups, closed }).flatMap((rows) => first(rows));
  const idWidth = Math.min(
    Math.floor(width * 0.35),
    listed.reduce((widest, row) => Math.max(widest, widthOf(row.task_id)), 4),
  );

  const line = (row: Row, words: string): string => {
    const figures = hasFigures(row) ? figuresOf(row) : '';
    const room = Math.max(8, width - idWidth - 4 - (figures ? FIGURES_WIDTH : 0));
    return `  ${fit(row.task_id, idWidth)}  ${figures ? fit(words, room) + paint('dim', figures) : fit(words, room).trimEnd()}`;
  };
  const rest = (count: number, shown: number): string[] =>
    count > shown ? [paint('dim', `  and ${grouped(count - shown)} more (--all)`)] : [];
  const list = (rows: Row[], render: (row: Row) => string, most = MOST_ROWS): string[] => [
    ...first(rows, most).map(render),
    ...rest(rows.length, first(rows, most).length),
  ];
  // The columns are named once, beside the heading of the first block that has figures.
  const labelled = [groups.answer, groups.land, groups.pull_request, groups.failed, groups.running, closed].find(
    (rows) => rows.some(hasFigures),
  );
  const block = (title: string, style: Style, rows: Row[], render: (rows: Row[]) => string[]): string[] => {
    if (rows.length === 0) return [];
    const heading = `${title} (${grouped(rows.length)})`;
    const labels =
      rows === labelled ? paint('dim', inColumns('lines', 'time', 'tokens').padStart(width - heading.length)) : '';
    return [[paint(style, heading) + labels, ...render(rows)].join('\n')];
  };
  const saying =
    (words: (row: Row) => string) =>
    (rows: Row[]): string[] =>
      list(rows, (row) => line(row, words(row)));
  const questions = (rows: Row[]): string[] =>
    list(rows, (row) => `${line(row, row.title)}\n    ${fit(row.reason?.message ?? '', width - 4).trimEnd()}`);
  const ready = (rows: Row[]): string[] =>
    list(rows, (row) => {
      const { stack, title } = row;
      const heading = line(row, stack ? `${stack.state}: ${title}` : title);
      const more = stack?.detail || (stack?.resolution && `Fitted in by ${stack.resolution}`);
      return more ? `${heading}\n    ${fit(more, width - 4).trimEnd()}` : heading;
    });
  // An address or a cure that is cut short is of no use, so these lines may wrap.
  const proposed = (rows: Row[]): string[] =>
    list(rows, (row) =>
      [line(row, row.title), ...(row.pull_request ? describePullRequest(row.pull_request) : []).map(plain)].join(
        '\n    ',
      ),
    );
  const failures = (failed: Row[]): string[] => {
    const causes = byCause(failed);
    const lines = first(causes).flatMap(([cause, rows]) => [
      `  ${paint('bold', fit(`${rows.length > 1 ? `${rows.length} × ` : ''}${cause}`, width - 2).trimEnd())}`,
      ...list(rows, (row) => line(row, row.title), 8),
    ]);
    return [...lines, ...rest(causes.length, first(causes).length)];
  };

  const blocks = [
    ...block('Needs your answer', 'yellow', groups.answer, questions),
    ...block('Ready to land', 'green', groups.land, ready),
    ...block('Pull requests', 'green', groups.pull_request, proposed),
    ...block('Failed', 'red', groups.failed, failures),
    ...block('Running', 'cyan', groups.running, saying(progressOf)),
    ...block('Queued', 'bold', groups.queued, saying(activityOf)),
    ...(untaken > 0 ? [`In the inbox, for the next run: ${plural(untaken, 'file')}`] : []),
    ...block('Closed', 'dim', closed, saying(endingOf)),
  ];
  const footer = [
    !all && groups.closed.length > 0 && `${grouped(groups.closed.length)} closed (--all)`,
    `${plural(queue.tokens_today, 'token')} today${cachedNote(queue.cached_tokens_today)}`,
  ];
  const isEmpty = blocks.length === 0 && groups.closed.length === 0;
  return [
    ...banners(queue, width),
    ...queue.landings.map(landingLines),
    ...blocks,
    isEmpty ? 'No tasks yet. Try: intray add "what to do"' : paint('dim', footer.filter(Boolean).join(', ')),
  ].join('\n\n');
}

function banners({ agent_running, held, pause }: Omit<Overview, 'groups'>, width: number): string[] {
  const lines = [
    ...(agent_running ? [] : [NO_AGENT]),
    ...(held ? ['The queue is paused by hand. Go on with `intray resume`.'] : []),
    ...(pause
      ? [
          `${subjectOf(pause)} is paused (${pause.code}) until ${new Date(pause.resume_at).toString().slice(0, 21)}.`,
          pause.message,
          pause.cure,
        ]
      : []),
  ];
  return lines.length > 0 ? [lines.map((line) => paint('yellow', fit(line, width).trimEnd())).join('\n')] : [];
}

function landingLines(run: LandingRun): string {
  const words = oneLine(describeRun(run), 300);
  if (isCutShort(run)) return paint('yellow', `${words}\nGo on with: ${plain(run.again)}`);
  return paint(run.state === 'running' ? 'cyan' : 'dim', words);
}

function figuresOf({ diffstat, seconds, tokens }: Row): string {
  const size = diffstat?.files ? `+${compact(diffstat.insertions)} -${compact(diffstat.deletions)}` : '';
  return inColumns(size, duration(seconds), compact(tokens));
}

function inColumns(size: string, time: string, tokens: string): string {
  return size.padStart(12) + time.padStart(6) + tokens.padStart(7);
}

/** Failures with the same message have one cure. The commonest cause comes first. */
function byCause(rows: Row[]): [string, Row[]][] {
  const causes = Map.groupBy(rows, ({ verdict, reason }) =>
    `${verdict} ${reason?.code}: ${reason?.message}`.slice(0, 100),
  );
  return [...causes].toSorted(([, a], [, b]) => b.length - a.length);
}
