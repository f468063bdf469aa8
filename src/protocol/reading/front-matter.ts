import { isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, type Scalar, visit } from 'yaml';
import { Fault } from '../../system/errors.ts';
import { clip } from '../../system/text.ts';
import { LIMITS } from '../format.ts';
import { fold, isObject } from './lenient.ts';

const QUOTE_IT = 'Put the text in quotes';
const COLON = `A colon and a space start a field. ${QUOTE_IT}`;
const TOO_DEEP = 'Nesting is deeper than the limit of 64 levels';
const CAUSES: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: `${COLON}, or mend the indentation`,
  TAB_AS_INDENT: 'A tab cannot indent. Use spaces',
  BAD_DQ_ESCAPE: 'A backslash in double quotes starts an escape. Use single quotes',
  MULTILINE_IMPLICIT_KEY: 'Expected "name: value", with a space after the colon',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Reads YAML so that a value stays as it was typed. Where YAML would drop or change a part of one, that is a fault. */
export function parseFrontMatter(yaml: string): Record<string, unknown> {
  if (Buffer.byteLength(yaml) > LIMITS.frontMatterBytes) {
    throw new Fault('over_limit', 'The front matter is larger than the limit of 64 KiB');
  }
  const lineCounter = new LineCounter();
  const document = parseDocument(yaml, { lineCounter, prettyErrors: false, uniqueKeys: false, schema: 'core' });
  const faultAt = (offset: number, cause: string): Fault => {
    const { line, col } = lineCounter.linePos(Math.min(offset, yaml.trimEnd().length));
    return new Fault('invalid', `Not valid front matter at line ${line}, column ${col}: ${cause}`);
  };
  const faultIn = (node: Node | null, cause: string): Fault => faultAt(node?.range?.[0] ?? 0, cause);
  const [error] = document.errors;
  if (error) throw faultAt(error.pos[0], CAUSES[error.code] ?? clip(error.message, 200));

  // The library would search the whole document again for each alias.
  const anchors = new Map<string, Node>();
  const targets = new Map<Node, Node | undefined>();
  visit(document, {
    Node(_, node, path) {
      if (path.length > LIMITS.depth * 2 + 1) throw faultIn(node, TOO_DEEP);
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });

  let [values, characters] = [0, 0];
  const toValue = (node: unknown, field: string, depth: number): unknown => {
    if (!isAlias(node) && !isScalar(node) && !isSeq(node) && !isMap(node)) return null;
    if (depth > LIMITS.depth) throw faultIn(node, TOO_DEEP);
    if (++values > LIMITS.values || characters > LIMITS.characters) {
      throw faultIn(node, 'Aliases repeat more than the limit of 250,000 values or 900,000 characters');
    }
    if (isAlias(node)) {
      if (!targets.get(node)) throw faultIn(node, `A * starts an alias, and there is no such anchor. ${QUOTE_IT}`);
      return toValue(targets.get(node), field, depth);
    }
    if (node.tag && node.tag !== 'tag:yaml.org,2002:str') throw faultIn(node, `A ! starts a tag. ${QUOTE_IT}`);
    if (isScalar(node)) {
      if (node.type === 'PLAIN' && /^[^\s#]/.test(node.comment ?? '') && /^[ \t]*#/.test(yaml.slice(node.range?.[1]))) {
        throw faultIn(node, `A # starts a comment. ${QUOTE_IT}, or put a space after the #`);
      }
      characters += node.source?.length ?? 0;
      return valueOf(node, field);
    }
    if (isSeq(node)) return node.items.map((item) => toValue(item, field, depth + 1));
    const members = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      if (!isScalar(key)) throw faultIn(node, `Expected the name of a field. ${QUOTE_IT}`);
      const name = key.source ?? '';
      characters += name.length;
      if (members.has(name)) throw faultIn(key, `Duplicate key "${clip(name, 64)}"`);
      if (depth > 1 && name.includes(' ') && !['metadata', 'outputschema'].includes(field)) throw faultIn(key, COLON);
      members.set(name, toValue(value, depth === 0 ? fold(name) : field, depth + 1));
    }
    return Object.fromEntries(members);
  };
  const fields = toValue(document.contents, '', 0) ?? {};
  if (!isObject(fields)) throw faultIn(document.contents, 'Expected "name: value", with a space after the colon');
  return fields;
}

/** The task's schema turns text into a flag or a number where it wants one. Two fields have no schema to do that. */
function valueOf({ value, source }: Scalar, field: string): unknown {
  if (value === null || typeof value === 'string') return value;
  if (typeof value === 'boolean') return ['metadata', 'outputschema'].includes(field) ? value : source;
  return Number.isFinite(value) && (field === 'outputschema' || JSON.stringify(value) === source) ? value : source;
}
