import { isObject } from '../../protocol/reading/lenient.ts';
import { textOf } from './yaml.ts';

/** The value of a name. Undefined means that only CI knows it, and null that it is not set. */
export type Lookup = (name: string) => unknown;

const TOKEN = /'(?:[^']|'')*'|"[^"]*"|(?<=~\s*)\/(?:\\.|[^/])*\/\w*|[=!][=~]|&&|\|\||[\w$.*{}-]+|\S/g;
const LITERALS: Record<string, unknown> = { true: true, false: false, null: null };
const lower = (value: unknown): string => textOf(value).toLowerCase();
const FUNCTIONS: Record<string, (...values: unknown[]) => unknown> = {
  always: () => true,
  success: () => true,
  failure: () => false,
  cancelled: () => false,
  contains: (whole, part) => (Array.isArray(whole) ? whole.map(lower) : lower(whole)).includes(lower(part)),
  startswith: (whole, part) => lower(whole).startsWith(lower(part)),
  endswith: (whole, part) => lower(whole).endsWith(lower(part)),
  fromjson: (text): unknown => JSON.parse(textOf(text)),
  format: (text, ...values) => textOf(text).replace(/\{(\d+)\}/g, (_, index) => textOf(values[Number(index)])),
};

/** The value of a GitHub expression or a GitLab rule, or undefined if that depends on what only CI knows. */
export function evaluate(expression: string, lookup: Lookup): unknown {
  const tokens: string[] = expression.match(TOKEN) ?? [];
  const take = (token: string): boolean => tokens[0] === token && tokens.shift() !== undefined;

  // `false && unknown` and `unknown && false` are both false, and likewise for `||`.
  const chain = (operator: string, decides: boolean, operand: () => unknown) => (): unknown => {
    const values = [operand()];
    while (take(operator)) values.push(operand());
    const deciding = values.findIndex((value) => value !== undefined && Boolean(value) === decides);
    const before = deciding < 0 ? values : values.slice(0, deciding);
    if (!before.includes(undefined)) return values.at(deciding);
    return deciding < 0 ? undefined : decides;
  };
  const either = chain('||', true, chain('&&', false, comparison));

  function comparison(): unknown {
    const left = term();
    const operator = /^[=!][=~]$/.test(tokens[0] ?? '') ? tokens.shift() : undefined;
    if (!operator) return left;
    const right = term();
    if (left === undefined || right === undefined) return undefined;
    const isMatch = operator.endsWith('~') ? matchesPattern(textOf(left), textOf(right)) : lower(left) === lower(right);
    return isMatch === operator.startsWith('=');
  }

  function term(): unknown {
    if (take('!')) {
      const value = term();
      return value === undefined ? undefined : !value;
    }
    if (take('(')) return list()[0];
    const token = tokens.shift() ?? '';
    if (/^['"]/.test(token)) return token.slice(1, -1).replaceAll("''", "'");
    if (token.startsWith('/')) return token;
    if (/^[\d.]+$/.test(token)) return Number(token);
    if (!take('(')) return Object.hasOwn(LITERALS, token) ? LITERALS[token] : lookup(token);
    const values = list();
    return values.includes(undefined) ? undefined : FUNCTIONS[token.toLowerCase()]?.(...values);
  }

  function list(): unknown[] {
    const values: unknown[] = [];
    while (tokens.length > 0 && !take(')')) if (!take(',')) values.push(either());
    return values;
  }

  try {
    const value = either();
    return tokens.length === 0 ? value : undefined;
  } catch {
    // The text of a pattern or of `fromJSON` was not valid.
    return undefined;
  }
}

/** Fills in each `${{ }}` whose value is known. */
export function interpolate(text: string, lookup: Lookup): string {
  return text.replace(/\$\{\{([^]*?)\}\}/g, (whole, expression: string) => {
    // A `true` may stand for a choice between an unknown text and a known one.
    const value = evaluate(expression, lookup);
    const isGuess = value === true && expression.includes('||') && !/[=!]=/.test(expression);
    return value === undefined || isGuess || isObject(value) ? whole : textOf(value);
  });
}

function matchesPattern(text: string, pattern: string): boolean {
  const [, source = pattern, flags] = /^\/(.*)\/(i?)$/.exec(pattern) ?? [];
  return new RegExp(source, flags).test(text);
}
