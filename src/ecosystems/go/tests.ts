import { childOf, type Language, pattern } from '../language.ts';

export const tests: Language = {
  files: /\.go$/,
  testFiles: /_test\.go$/,
  grammar: {
    load: async () => (await import('@lezer/go')).parser,
    // The grammar does not end a statement at a line that ends in one of these words, as it does for other names.
    prepare: (text) => text.replace(/\b(?:true|false|nil)\b/g, (word) => word.toUpperCase()),
    roles: {
      comment: 'LineComment BlockComment',
      string: 'String Rune',
      import: 'ImportDecl PackageClause',
      function: 'FunctionDecl MethodDecl FunctionLiteral',
      block: 'SourceFile Block SwitchBlock SelectBlock',
      branch: 'IfStatement SwitchStatement',
      loop: 'ForStatement',
      try: '',
      jump: 'ReturnStatement GotoStatement',
      assignment: 'Assignment VarDecl',
    },
  },
  tests: {
    declaredBy(node) {
      if (node.type !== 'FunctionDecl') return undefined;
      const [name, body] = [childOf(node, 'DefName'), childOf(node, 'Block')];
      const isTest = /^(?!TestMain$)(Test|Fuzz|Example)(?![a-z])/.test(name?.code ?? '');
      return isTest && name && body ? { name, body, whole: node } : undefined;
    },
    scaffolding: /^\s*t\.(Parallel|Helper)\(/,
    assertion: pattern(
      /\b(?:t\.(?:Error|Fatal|Fail)\w*|assert\w*|require|panic)\b|\w\(t[,)]|\bt\.Run\([^,\n]*, (?!func)/,
    ),
    failure: /^(t\.(Error|Fatal|Fail)|panic)/,
    shallow: /^if(.*;)?(?!err)\w+==nil$|^ifreflect\.TypeOf|^(assert|require)\.(NotNil|IsType)\(/,
    needsNoAssertion: /^func (Example|Fuzz)/,
    disables: pattern(/\bos\.Exit\(0\)|\bif false\b|(?<=\.T\) \{\s{1,40})t\.Skip(?:f|Now)?\(/),
    skipsWhen: pattern(/(?<!\.T\) \{\s{1,40})\b[tbf]\.Skip(?:f|Now)?\(/),
    directives: {
      disables: pattern(/^\/\/(?:go:build| \+build) ignore/),
      skipsWhen: pattern(/^\/\/(?:go:build| \+build) (?!ignore)/),
    },
    mock: pattern(/\brecover\(\)|\bt (?::=|=) (?:&testing\.T|new\()/),
  },
  source: {
    publicName: (definition) => /^[A-Z]\w*/.exec(childOf(definition, 'DefName', 'FieldName')?.code ?? '')?.[0],
    unfinished: pattern(
      /\b(?:panic|errors\.New|fmt\.Errorf)\(\s*"[^"\n]*(?:[Nn]ot (?:yet )?implemented|[Uu]nimplemented|TODO|[Ii]mplement me)/,
    ),
    swallowsError: pattern(/\berr != nil \{\s*\}|\bfunc\(\) \{\s*(?:_ = )?recover\(\)\s*\}/),
    asksIfTested: pattern(
      /\btesting\.Testing\(\)|\bLookup\("test\.|\b(?:Getenv|LookupEnv)\("(?:CI|GITHUB_ACTIONS)"|\bos\.Args\[0\].{0,20}"[._]test/,
    ),
    alwaysEqual: pattern(/\) Equals?\([^)]*\) bool \{\s*return true\s*\}/),
    exitsWithSuccess: pattern(/\b(?:os|syscall)\.Exit\(0\)/),
    runsUnderTest: /^func init\(/,
    suppression: pattern(/\/\/\s*(?:nolint|lint:(?:file-)?ignore)/),
  },
};
