import { XMLBuilder, XMLParser } from 'fast-xml-parser';

/** An element is `{ name: children }`, in the order of its file. Text is `{ '#text': string }`. */
export type Element = Record<string, unknown>;

const OPTIONS = { preserveOrder: true, ignoreAttributes: false, parseTagValue: false, htmlEntities: true };

/** The top-level elements. A file that does not parse has none, and Maven itself will say why. */
export function readXml(text: string): Element[] {
  try {
    return new XMLParser({ ...OPTIONS, ignoreDeclaration: true }).parse(text, true) as Element[];
  } catch {
    return [];
  }
}

export function writeXml(elements: Element[]): string {
  return new XMLBuilder(OPTIONS).build(elements);
}

export const nameOf = (element: Element): string => Object.keys(element).find((key) => key !== ':@') ?? '';

export function childrenOf(element: Element | undefined): Element[] {
  const children = element?.[nameOf(element)];
  return Array.isArray(children) ? (children as Element[]) : [];
}

export function find(elements: Element[], name: string): Element | undefined {
  return elements.find((element) => nameOf(element) === name);
}

/** The children of the element that these names lead to. */
export function childrenAt(elements: Element[], ...path: string[]): Element[] {
  return path.reduce((level, name) => childrenOf(find(level, name)), elements);
}

/** An element's own text, or that of one of its children. */
export function textOf(element: Element | undefined, child?: string): string {
  const text = childrenOf(child ? find(childrenOf(element), child) : element)[0]?.['#text'];
  return typeof text === 'string' ? text : '';
}

/** The elements of a name, at any depth. */
export function everywhere(elements: Element[], name: string): Element[] {
  return elements.flatMap((element) => (nameOf(element) === name ? [element] : everywhere(childrenOf(element), name)));
}

/** The same elements with only those of these names, at any depth. */
export function keepOnly(elements: Element[], names: RegExp): Element[] {
  return elements.flatMap((element) => {
    const name = nameOf(element);
    if (name === '#text') return [element];
    return names.test(name) ? [{ [name]: keepOnly(childrenOf(element), names) }] : [];
  });
}

/** Puts an element in the place of the one of its name, or else at the end. */
export function put(elements: Element[], element: Element): void {
  const index = elements.findIndex((other) => nameOf(other) === nameOf(element));
  elements[index < 0 ? elements.length : index] = element;
}

export const coordinatesOf = (element: Element | undefined): string =>
  `${textOf(element, 'groupId')}:${textOf(element, 'artifactId')}`;
