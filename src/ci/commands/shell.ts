import { TOKEN } from '../../ecosystems/kinds.ts';
import type { Variables } from '../reading/job.ts';

/** One command of a script. */
export interface Command {
  text: string;
  /** Unquoted. */
  words: string[];
  /** It is one program with its arguments: no pipe, condition, loop, substitution or redirection. */
  isSimple: boolean;
}

const KEYWORD = /^(if|then|else|elif|fi|for|while|until|do|done|case|esac|function|[{}!])$/;

/** What makes a line bear on the lines after it, in a way that is not followed. */
const BINDS_LATER_LINES =
  /^(pushd|popd|eval|exit|exec|trap|shopt|alias|unset|[()]|set \+\w*e)( |$)|^(source|\.) (?!\S*activate$)|^[\w-]+ \( \)/;
/** How Go projects leave packages out. It only lists them, so it counts as a plain word. */
export const GO_PACKAGES = /\$\(go list [\w./ -]+(?:\| *grep(?: +(?:[\w./-]+|'[^']*'|"[^"$`]*"))+ *)*\)/g;
const HERE_DOCUMENT = /(<<-? *(['"]?)(\w+)\2.*)\n[^]*?^\s*\3\s*$/gm;

/** Splits a script at each newline, `;` and `&&`. */
export function splitCommands(script: string): Command[] {
  const text = script
    .replace(HERE_DOCUMENT, '$1')
    .replace(/\\\r?\n/g, ' ')
    .replace(/\$\{\{[^]*?\}\}/g, (expression) => expression.replace(/[\s'"|&();]/g, ''))
    .replace(/("(?:[^"\\]|\\[^])*"|'[^']*')|(?<=^|\s)#.*/g, '$1');
  const groups: string[][] = [[]];
  for (const token of text.match(new RegExp(`&&|\\|\\||${GO_PACKAGES.source}|${TOKEN.source}`, 'g')) ?? []) {
    if (/^(&&|;|\n)$/.test(token)) groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups
    .filter((tokens) => tokens.length > 0)
    .map((tokens) => ({
      text: tokens.join(' '),
      words: tokens.map((token) => token.replace(/"([^"]*)"|'([^']*)'/g, '$1$2')),
      isSimple: !KEYWORD.test(tokens[0] ?? '') && tokens.every(isPlainWord),
    }));
}

/** The lines of a script, unless one can decide whether or how another runs. */
export function splitLines(script: string): string[] | undefined {
  const commands = splitCommands(script);
  const isBound = commands.some(
    ({ text, words: [first = ''], isSimple }) =>
      KEYWORD.test(first.replace('!', '')) ||
      BINDS_LATER_LINES.test(text) ||
      text.includes('<<') ||
      (!isSimple && /^(cd$|export$|\w+=)/.test(first)),
  );
  const lines = script
    .replace(/\\\r?\n/g, ' ')
    .split(/(?<!(?:&&|\|)\s*)\r?\n/)
    .filter((line) => splitCommands(line).length > 0);
  // A quotation that spans lines reads differently once they are apart.
  const textsOf = (all: Command[]): string => all.map(({ text }) => text).join('\n');
  return isBound || textsOf(lines.flatMap(splitCommands)) !== textsOf(commands) ? undefined : lines;
}

/** Fills in the variables that are known. */
export function expandVariables(text: string, env: Variables): string {
  return text.replace(/\$(?:\{(\w+)\}|(\w+))/g, (whole, braced?: string, bare?: string) => {
    const name = braced ?? bare ?? '';
    return (Object.hasOwn(env, name) ? env[name] : undefined) ?? whole;
  });
}

function isPlainWord(token: string): boolean {
  const active = token
    .replace(GO_PACKAGES, '')
    .replace(/"[^"]*"|'[^']*'/g, (quoted) => (/^".*(`|\$\()/s.test(quoted) ? '`' : ''));
  return token === '2>&1' || !/[|&()<>`]/.test(active);
}
