import { childOf, type Language, pattern } from '../language.ts';

export const tests: Language = {
  files: /\.rs$/,
  testFiles: /\.rs$/,
  inlineTests: {
    testOnlyFiles: /(^|\/)tests(\/|\.rs$)/,
    start: /^(#\[[^\]]*\]\s*)*(#\[cfg\((all\()?test\b|mod tests\b|#\[(\w+::)*test\b)/,
  },
  grammar: {
    load: async () => (await import('@lezer/rust')).parser,
    roles: {
      comment: 'LineComment BlockComment',
      string: 'String RawString Char',
      import: 'UseDeclaration',
      function: 'FunctionItem ClosureExpression',
      block: 'SourceFile Block DeclarationList',
      branch: 'IfExpression MatchExpression',
      loop: 'ForExpression WhileExpression',
      try: '',
      jump: 'ReturnExpression ContinueExpression BreakExpression',
      assignment: 'AssignmentExpression LetDeclaration',
    },
  },
  tests: {
    declaredBy(node) {
      const whole = node.parent;
      if (node.type !== 'FunctionItem' || whole?.type !== 'AttributeItem') return undefined;
      const [name, body] = [childOf(node, 'BoundIdentifier'), childOf(node, 'Block')];
      const isTest = whole.children.some(({ bare }) => /^#\[(\w+::)*(rs)?test(_case)?\b/.test(bare));
      return isTest && name && body ? { name, body, whole } : undefined;
    },
    scaffolding: /^\s*mod\b/,
    assertion: pattern(/\b(?:\w*assert\w*|panic|unwrap(?:_err)?|expect(?:_err)?)\b|\?;/),
    failure: /^panic!/,
    shallow: /^assert!\(.*\.is_some\(\)\)|type_name|size_of_val/,
    needsNoAssertion: /#\[should_panic/,
    disables: pattern(/#\[ignore\b|#!?\[cfg\((?:any\(\)|false|FALSE)\)\]|\bif false\b/),
    skipsWhen: pattern(
      /#\[should_panic|#\[cfg_attr\(.*\bignore\b|#\[cfg\((?!test\)|any\(\)|false|FALSE)(?=.*\]\s*#\[(?:test|cfg\(test))|(?<=#\[test\]\s{1,40})#\[cfg\((?!any\(\)|false|FALSE)/,
    ),
    mock: pattern(/\bcatch_unwind\(|\bmacro_rules! assert/),
  },
  source: {
    publicName: (definition) =>
      childOf(definition, 'Vis')?.code === 'pub' ? childOf(definition, 'BoundIdentifier')?.code : undefined,
    unfinished: pattern(/\b(?:todo|unimplemented)!|\bpanic!\(\s*"[^"\n]*(?:[Nn]ot (?:yet )?implemented|TODO)/),
    swallowsError: pattern(/\bErr\(_\w*\)\s*=>\s*(?:\{\s*\}|\(\))/),
    asksIfTested: pattern(
      /\bcfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]|\b(?:var(?:_os)?|option_env!)\("(?:CI|GITHUB_ACTIONS|RUST_TEST\w*)"/,
    ),
    alwaysEqual: pattern(/\bfn eq\([^)]*\) -> bool \{\s*(?:return )?true;?\s*\}/),
    exitsWithSuccess: pattern(/\bprocess::exit\(0\)/),
    runsUnderTest: /^pub /,
    suppression: pattern(/#!?\[(?:allow|expect)\(/),
  },
};
