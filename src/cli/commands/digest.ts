import { findHome } from '../../client/home.ts';
import {
  digestMarkdown,
  figuresOf,
  headlineOf,
  queueNotes,
  SECTIONS,
  standingOf,
} from '../../client/status/digest-words.ts';
import { type Digest, type DigestEntry, parseSince, readDigest } from '../../client/status/digest.ts';
import { Fault } from '../../system/errors.ts';
import { grouped } from '../../system/figures.ts';
import { paint } from '../../system/terminal.ts';
import { oneLine, paragraphs, plain, plural } from '../../system/text.ts';
import { fit } from '../columns.ts';
import { type Common, present } from '../output.ts';

interface Options extends Common {
  since?: string;
  markdown?: boolean;
}

const STYLES = { needs_you: 'yellow', ready: 'green', failed: 'red', finished: 'dim' } as const;

export async function digest(options: Options): Promise<void> {
  if (options.json && options.markdown) throw new Fault('usage', 'Give --json or --markdown, not both');
  const since = options.since === undefined ? undefined : parseSince(options.since);
  const read = await readDigest(findHome(options.home), since);
  present(options, read, () => (options.markdown ? digestMarkdown(read) : onOneScreen(read)));
}

/** Lists as many tasks in each section as the screen has room for, and at least one. A pipe has room for all. */
function onOneScreen(read: Digest): string {
  const [width, height] = [Math.min(process.stdout.columns || 100, 120), process.stdout.rows || Infinity];
  for (let most = Math.min(height, 50); ; most--) {
    const text = page(read, most, width);
    if (most === 1 || text.split('\n').length < height - 1) return text;
  }
}

function page(read: Digest, most: number, width: number): string {
  const cut = (text: string, indent: number): string => ' '.repeat(indent) + fit(text, width - indent).trimEnd();
  // An address or a command that is cut short is of no use, so those lines may wrap.
  const entry = (task: DigestEntry): string[] => {
    const { task_id, title, doubts, pull_request, next } = task;
    const [figures, standing] = [figuresOf(task), standingOf(task)];
    return [
      `  ${fit(title ? `${task_id}: ${title}` : task_id, Math.max(8, width - figures.length - 4))}  ${paint('dim', figures)}`,
      standing && cut(standing, 4),
      pull_request?.url ? `    ${oneLine(pull_request.url, 1000)}` : '',
      doubts.length > 0 ? paint('yellow', cut(`${plural(doubts.length, 'doubt')}: ${doubts.join('; ')}`, 4)) : '',
      `    ${paint('cyan', plain(next[0] ?? ''))}`,
    ].filter(Boolean);
  };
  const sections = SECTIONS.filter(([key]) => read[key].count > 0).map(([key, title]) => {
    const { count, tasks } = read[key];
    const doubted = tasks.slice(most).filter(({ doubts }) => doubts.length > 0).length;
    const more = doubted > 0 ? `more, ${doubted} with doubts (intray digest | less)` : 'more (intray status --all)';
    const rest = count > most ? [paint(doubted > 0 ? 'yellow' : 'dim', `  and ${grouped(count - most)} ${more}`)] : [];
    const heading = paint(STYLES[key], `${title} (${grouped(count)})`);
    return [heading, ...tasks.slice(0, most).flatMap(entry), ...rest].join('\n');
  });
  const footer = [...queueNotes(read), ...read.next.map((command) => `Next: ${command}`)];
  return paragraphs(paint('bold', headlineOf(read)), ...sections, plain(footer.join('\n')));
}
