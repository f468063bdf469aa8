import MarkdownIt from 'markdown-it';

// This parser bounds nesting and takes linear time, so no text can hold up the agent. Nothing is rendered, so an
// address may stay as it was written.
const parser = new MarkdownIt('commonmark', { maxNesting: 128 });
parser.validateLink = () => true;
parser.normalizeLink = (address) => address;

type Token = ReturnType<typeof parser.parse>[number];

/** An item of a checklist, with everything that is indented under it. */
export interface Item {
  title: string;
  text: string;
  isTicked: boolean;
  /** The headings and the plain items that it stands under, outermost first. */
  under: string[];
  images: string[];
}

/** People also type `[]`, and leave out the space after `[ ]`. A link is no box. */
const BOX = /^\[(?:([xX])?\](?=\s|$)|\s+\](?![([]))/;
/** What people mean as an image and CommonMark takes for text: `![](Screen Shot.png)`, and Obsidian's `![[a.png|300]]`. */
const LOOSE_IMAGE =
  /!\[[^[\]]*\]\((?=[^)]{0,300} )((?:[^()]|\([^()]{0,20}\)){1,300})\)|!\[\[([^[\]|]+)(?:\|[^[\]]*)?\]\]/g;

/** The items that are not inside another. One in a quotation, a comment or a code block is only an example. */
export function findItems(body: string): Item[] {
  const [tokens, lines] = [parser.parse(body, {}), body.split('\n')];
  const items: Item[] = [];
  const [headings, parents]: [string[], string[]] = [[], []];
  let skipTo = 0;
  for (const [index, { type, tag, level, map }] of tokens.entries()) {
    if (index < skipTo) continue;
    if (type === 'blockquote_open') skipTo = endOf(tokens, index);
    if (type === 'list_item_close') parents.pop();
    if (type === 'heading_open' && level === 0) {
      headings.length = Number(tag.slice(1)) - 1;
      headings.push(tokens[index + 1]?.content ?? '');
    }
    if (type !== 'list_item_open') continue;
    const lead = /^(paragraph|heading)_open$/.test(tokens[index + 1]?.type ?? '')
      ? (tokens[index + 2]?.content ?? '')
      : '';
    const box = BOX.exec(lead);
    if (!box) {
      parents.push(firstLine(lead));
      continue;
    }
    skipTo = endOf(tokens, index) + 1;
    const source = lines.slice(tokens[index + 1]?.map?.[0], map?.[1]).join('\n');
    const column = source.indexOf('[');
    const indent = new RegExp(`^(?:\t| {1,${Math.max(1, column)}})`, 'gm');
    const text = source
      .slice(source.indexOf(']') + 1)
      .replace(indent, '')
      .trim();
    const [under, images] = [[...headings, ...parents].filter(Boolean), imagesIn(tokens.slice(index, skipTo))];
    if (text) items.push({ title: firstLine(text), text, isTicked: box[1] !== undefined, under, images });
  }
  return items;
}

/** The addresses of the images that a text shows. */
export function findImages(body: string): string[] {
  return imagesIn(parser.parse(body, {}));
}

function imagesIn(tokens: Token[]): string[] {
  return tokens.flatMap((token) => {
    if (token.type === 'inline') return imagesIn(token.children ?? []);
    if (token.type === 'image') return String(token.attrGet('src') ?? '');
    if (token.type === 'text') {
      return [...token.content.matchAll(LOOSE_IMAGE)].map(([, spaced, wiki]) => (spaced ?? wiki ?? '').trim());
    }
    if (!token.type.startsWith('html_')) return [];
    const shown = token.content.replace(/<!--.*?(?:-->|$)/gs, '');
    return [...shown.matchAll(/<img(?=\s)[^<>]*?\ssrc=(["'])([^<>]*?)\1/gi)].flatMap((match) => match[2] ?? []);
  });
}

/** The index of the token that closes the one at `start`. */
function endOf(tokens: Token[], start: number): number {
  let end = start + 1;
  while ((tokens[end]?.level ?? -1) > (tokens[start]?.level ?? 0)) end++;
  return end;
}

function firstLine(text: string): string {
  return text.split('\n', 1).join('').trim();
}
