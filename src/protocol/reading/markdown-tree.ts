import { fromMarkdown } from 'mdast-util-from-markdown';

type Root = ReturnType<typeof fromMarkdown>;
type Node = Root | Root['children'][number];

/** An item of a checklist, with everything that is indented under it. */
export interface Item {
  title: string;
  text: string;
  isTicked: boolean;
  /** The headings and the plain items that it stands under, outermost first. */
  under: string[];
  images: string[];
}

const BOX = /^\[([ xX])\](?:\s+|$)/;

/** The items that are not inside another. One in a quotation, a comment or a code block is only an example. */
export function findItems(body: string): Item[] {
  const root = fromMarkdown(body);
  const definitions = definitionsIn(root);
  const sourceOf = (node?: Node): string =>
    body.slice(node?.position?.start.offset ?? 0, node?.position?.end.offset ?? 0);
  const itemsIn = (node: Node, under: string[]): Item[] => {
    if (node.type === 'list') return node.children.flatMap((child) => itemsIn(child, under));
    if (node.type !== 'listItem') return [];
    const [first] = node.children;
    const lead = first?.type === 'paragraph' || first?.type === 'heading' ? sourceOf(first) : '';
    const box = BOX.exec(lead);
    if (!box) return node.children.flatMap((child) => itemsIn(child, [...under, firstLine(lead)]));
    const indent = new RegExp(`^(?:\t| {1,${(first?.position?.start.column ?? 2) - 1}})`, 'gm');
    const source = body.slice((first?.position?.start.offset ?? 0) + box[0].length, node.position?.end.offset);
    const text = source.replace(indent, '').trim();
    const item = { title: firstLine(text), text, isTicked: box[1] !== ' ', under: under.filter(Boolean) };
    return text ? [{ ...item, images: imagesIn(node, definitions) }] : [];
  };
  let headings: string[] = [];
  return root.children.flatMap((node) => {
    if (node.type !== 'heading') return itemsIn(node, headings);
    headings = Array.from({ length: node.depth - 1 }, (_, level) => headings[level] ?? '');
    headings.push(node.children.map(sourceOf).join(''));
    return [];
  });
}

/** The addresses of the images that a text shows. */
export function findImages(body: string): string[] {
  const root = fromMarkdown(body);
  return imagesIn(root, definitionsIn(root));
}

function imagesIn(parent: Node, definitions: Map<string, string>): string[] {
  return nodesOf(parent).flatMap((node) => {
    if (node.type === 'image') return node.url;
    if (node.type === 'imageReference') return definitions.get(node.identifier) ?? [];
    if (node.type !== 'html' || node.value.startsWith('<!--')) return [];
    return [...node.value.matchAll(/<img\s[^<>]*?\bsrc=(["'])(.*?)\1/gi)].flatMap((match) => match[2] ?? []);
  });
}

/** Of two definitions with one name, the first counts. */
function definitionsIn(root: Root): Map<string, string> {
  const definitions = nodesOf(root).filter((node) => node.type === 'definition');
  return new Map(definitions.toReversed().map(({ identifier, url }) => [identifier, url]));
}

/** In the order of the text, and without recursion, since a text can nest to any depth. */
function nodesOf(parent: Node): Node[] {
  const nodes: Node[] = [];
  for (let stack = [parent], node; (node = stack.pop());) {
    nodes.push(node);
    if ('children' in node) for (const child of node.children.toReversed()) stack.push(child);
  }
  return nodes;
}

function firstLine(text: string): string {
  return text.split('\n', 1).join('').trim();
}
