import type { Finding } from '../../../protocol/findings.ts';
import { findingAt } from '../edits.ts';
import { headOf } from '../syntax.ts';
import { named, type Test } from './read.ts';

const SAME_ON_BOTH_SIDES =
  /^[\w.!]+\((?:t,)?(.+),\1[,)]|^(?:assert!?|assert\.ok|if)\(?(.+)[=!]==?\2\)?$|^expect\((.+)\)\.to\w+\(\3\)/;
/** The words of an assertion that are not values. */
const VOCABULARY = /^(assert\w*|expect|require|self|t|if|not|ok|is|true|false|null|none|nil|\d\w*)$/i;
/** These are known by their place, since the code under test has names such as `toPath` and `isEqual` too. */
const MATCHER = /^[\w.]*[Ee]qual\b|(?<=\)\.(?:not\.)?)(?:to[A-Z]\w*|equal\b)/g;

/** Finds new tests that would pass whatever the code did. */
export function findWeakTests({ added }: { added: readonly Test[] }): Finding[] {
  return added.flatMap((test) => {
    const weakness = weaknessOf(test);
    return weakness ? findingAt('weak_test', test, `The new test ${named(test)} ${weakness}`) : [];
  });
}

export function weaknessOf({ assertions, body, whole, source }: Test): string | undefined {
  const { shallow, needsNoAssertion, failure } = source.language.tests;
  if (needsNoAssertion?.test(headOf(whole))) return undefined;
  // A body that is only a name is a function defined elsewhere, which may assert.
  if (assertions.length === 0) return /^[\w.]+$/.test(body.bare) ? undefined : 'asserts nothing';
  const real = assertions.filter(({ claim, statement }) => {
    const isFailure = failure.test(statement.bare);
    const words = (isFailure ? claim.replace(/^if/, '') : statement.bare).replace(MATCHER, '').match(/\w+/g) ?? [];
    // An assertion that always fails marks a place that the test must not reach.
    const isConstant =
      words.every((word) => VOCABULARY.test(word)) && !/^assertFalse|^assert!\(false|\$\{|f"/.test(claim);
    return !isConstant && !(claim.length < 300 && SAME_ON_BOTH_SIDES.test(claim));
  });
  if (real.length === 0) return 'asserts only what is always true';
  return real.every(({ claim }) => shallow.test(claim)) ? 'checks only a type, or that something exists' : undefined;
}
