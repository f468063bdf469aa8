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

/** Splits a script at each newline, `;` and `&&`. */
export function splitCommands(script: string): Command[] {
  const text = script
    .replace(/\\\r?\n/g, ' ')
    .replace(/\$\{\{[^]*?\}\}/g, (expression) => expression.replace(/[\s'"|&();]/g, ''))
    .replace(/("(?:[^"\\]|\\[^])*"|'[^']*')|(?<=^|\s)#.*/g, '$1');
  const groups: string[][] = [[]];
  for (const token of text.match(new RegExp(`&&|\\|\\||${TOKEN.source}`, 'g')) ?? []) {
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

/** Fills in the variables that are known. */
export function expandVariables(text: string, env: Variables): string {
  return text.replace(/\$(?:\{(\w+)\}|(\w+))/g, (whole, braced?: string, bare?: string) => {
    const name = braced ?? bare ?? '';
    return (Object.hasOwn(env, name) ? env[name] : undefined) ?? whole;
  });
}

function isPlainWord(token: string): boolean {
  const active = token.replace(/"[^"]*"|'[^']*'/g, (quoted) => (/^".*(`|\$\()/s.test(quoted) ? '`' : ''));
  return token === '2>&1' || !/[|&()<>`]/.test(active);
}
