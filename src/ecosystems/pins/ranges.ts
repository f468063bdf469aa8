import validRange from 'semver/ranges/valid.js';

/** Node's long-term releases by name, from version 4 on in steps of two. */
const LTS_NAMES = 'argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton'.split(' ');
const LTS_MAJORS = LTS_NAMES.map((_, index) => 4 + 2 * index);

/** The semver range that a version file's word means, or null if it is only a name. */
export function rangeOfVersion(tool: string, written: string): string | null {
  const word = written.toLowerCase().replace(/^(prefix:|c?python[@-]?(?=\d))/, '');
  // Which release is the newest cannot be known without the network.
  if (/^(latest|stable|current|system|node|default)$/.test(word)) return '*';
  if (tool !== 'node' || !word.startsWith('lts')) return validRange(word);
  if (/^lts([/-]\*)?$/.test(word)) return `${LTS_MAJORS.join('||')}||>=26`;
  return LTS_MAJORS[LTS_NAMES.indexOf(word.slice(4))]?.toString() ?? null;
}

/** The semver range for Python's version specifiers, or for Poetry's, which add `^`, `~` and `||`. */
export function rangeOfPython(specifiers: string): string | null {
  const alternatives = specifiers
    .split(/\|\|?/)
    .flatMap((alternative) =>
      [...alternative.matchAll(/([<>=!~^]*)\s*(\d+(?:\.\d+)*)(\.\*)?[\w.]*/g)]
        .map(([, operator = '', version = '', star]) => comparators(operator, version, star !== undefined))
        .reduce((all, next) => all.flatMap((before) => next.map((each) => `${before} ${each}`)), ['']),
    );
  return validRange(alternatives.join('||'));
}

/** One clause as alternatives. To Python "3.9" is 3.9.0, where semver would take it for 3.9.x. */
function comparators(operator: string, version: string, hasStar: boolean): string[] {
  const parts = version.split('.');
  const exact = hasStar ? version : [...parts, '0', '0'].slice(0, 3).join('.');
  if (operator === '!=') return [`<${exact}`, `>${exact}`];
  if (operator === '~=') return [`>=${exact} ${parts.slice(0, -1).join('.')}`];
  if (['', '^', '~'].includes(operator)) return [operator + version];
  return [operator.replace(/^=+/, '') + exact];
}
