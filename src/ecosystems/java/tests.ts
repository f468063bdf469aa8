import { childOf, type Language, pattern } from '../language.ts';

const TEST_MARK = /@(?:[\w.]+\.)?(?:(?:Parameterized|Repeated)?Test|TestFactory|TestTemplate|Theory|Property)\b/;

export const tests: Language = {
  files: /\.java$/,
  // A name alone does not make a test: src/main may well hold a LoadTest.
  testFiles:
    /(^|\/)(tests?|src\/(it|\w+Test|testFixtures))\/.*\.java$|^(?!(.*\/)?src\/main\/).*[a-z\d](Tests?|IT)\.java$/,
  grammar: {
    load: async () => (await import('@lezer/java')).parser,
    roles: {
      comment: 'LineComment BlockComment',
      string: 'StringLiteral TextBlock CharacterLiteral',
      import: 'ImportDeclaration PackageDeclaration',
      function: 'MethodDeclaration ConstructorDeclaration LambdaExpression',
      block: 'Program Block ClassBody InterfaceBody RecordBody ConstructorBody SwitchBlock',
      branch: 'IfStatement SwitchStatement',
      loop: 'ForStatement EnhancedForStatement WhileStatement DoStatement',
      try: 'TryStatement TryWithResourcesStatement',
      jump: 'ReturnStatement BreakStatement ContinueStatement',
      assignment: 'AssignmentExpression LocalVariableDeclaration FieldDeclaration',
    },
  },
  tests: {
    declaredBy(node) {
      if (node.type !== 'MethodDeclaration') return undefined;
      const [name, body] = [childOf(node, 'Definition'), childOf(node, 'Block')];
      const modifiers = childOf(node, 'Modifiers')?.bare ?? '';
      // JUnit 3 knows its tests by name, and TestNG takes every public method of a marked class.
      const owner = node.parent?.parent;
      const isImplied =
        /\bpublic\b/.test(modifiers) &&
        ((name?.code.startsWith('test') && childOf(owner, 'Superclass')?.bare.endsWith('TestCase')) ||
          (!modifiers.includes('@') && TEST_MARK.test(childOf(owner, 'Modifiers')?.bare ?? '')));
      // No runner calls a private or static method, whatever it is marked with.
      const isTest = (TEST_MARK.test(modifiers) || isImplied) && !/\b(private|static)\b/.test(modifiers);
      return isTest && name && body ? { name, body, whole: node } : undefined;
    },
    scaffolding: /^\s*(package\b|@(DisplayName|Override|Test$))/,
    assertion: pattern(/\b(?:assert\w*|fail|verify\w*|expect\w*|andExpect\w*)\s*\(|\bassert\s|\b(?:expect|softly)\.\w/),
    failure: /^(\w+\.)?fail\(/,
    shallow: /^(\w+\.)?assert(NotNull|InstanceOf)\(|^assertThat\(.*\)\.(isNotNull\(\)|isInstanceOf\([\w.]+\))$/,
    needsNoAssertion: /\bexpected(Exceptions)?\s*=|@TestFactory/,
    disables: pattern(
      /@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|@Test\([^)]*\benabled\s*=\s*false|\bassume(?:True\(false|False\(true)\b/,
      /\bif \(false\)|\bSystem\.exit\(0\)/,
    ),
    skipsWhen: pattern(
      /@(?:[\w.]+\.)?(?:Disabled|Enabled)(?:If|On|For|In)\w*|\bassum(?:e(?!True\(false\b|False\(true\b)[A-Z]\w*|ingThat)\(/,
      /\bAssumptions\.abort\(|\bnew (?:Skip|TestAborted|AssumptionViolated)Exception\b/,
    ),
    mock: pattern(/\bmock(?:Static|Construction)\(|\bcatch \((?:final )?(?:AssertionError|Throwable)\b/),
  },
  source: {
    publicName: (definition) =>
      /\bpublic\b/.test(childOf(definition, 'Modifiers')?.bare ?? '') &&
      !/@\w/.test(childOf(definition, 'Modifiers')?.bare ?? '')
        ? childOf(definition, 'Definition')?.code
        : undefined,
    unfinished: pattern(
      /\bnew NotImplementedException\b|\bthrow new \w+\(\s*"[^"\n]*(?:[Nn]ot (?:yet )?implemented|[Uu]nimplemented|TODO)/,
    ),
    swallowsError: pattern(/\bcatch\s*\((?![^)]*\b(?:ignored?|expected)\))[^)]*\)\s*\{\s*\}/),
    asksIfTested: pattern(
      /\bgetenv\("(?:CI|GITHUB_ACTIONS)"|\bgetProperty\("(?:surefire|org\.gradle\.test)|\b(?:forName|startsWith|contains)\("org\.(?:junit|testng)/,
    ),
    alwaysEqual: pattern(/\bboolean equals\([^)]*\)\s*\{\s*return true;\s*\}/),
    exitsWithSuccess: pattern(/\b(?:System\.exit|getRuntime\(\)\.(?:exit|halt))\(0\)/),
    runsUnderTest: /^(?![^]*\bmain\()[^]*\bpublic\b/,
    suppression: pattern(/@Suppress(?:FB)?Warnings\b|\/\/\s*(?:NOPMD|NOSONAR|CHECKSTYLE[:.]\s?OFF|spotless:off)/),
  },
};

/** What in a build file of Maven or Gradle keeps tests from running, or from failing the build. */
export const BUILD_FILES = {
  names: /(^|\/)(pom\.xml|[^/]+\.gradle(\.kts)?|(maven|jvm)\.config)$/,
  disables: pattern(
    /<(?:skipTests|skipITs|skipExec|maven\.test\.skip(?:\.exec)?|testFailureIgnore|maven\.test\.failure\.ignore)>\s*true|<skipTests\s*\/>/,
    /-D\s?(?:skipTests|skipITs|maven\.test\.(?:skip|failure\.ignore)|test=)(?!=false)|--fail-never|(?<!\S)-fn\b/,
    /<(?:skip>\s*true|exclude>|excludedGroups>)(?<=(?:surefire|failsafe)-plugin<(?:(?!<\/plugin>)[^])*)/,
    /\b(?:ignoreFailures|setIgnoreFailures)\s*[=(]?\s*true|\bexclude(?:TestsMatching|Tags|Categories)\b|\bexcludedTaskNames\b/,
    /\b(?:(?:isE|e)nabled\s*=?\s*false|onlyIf\b|exclude\b(?![ (]+(?:group|module)))(?<=\b[tT]est\b["')>]*(?:\.configureEach|\.configure)?(?:\.[\w =]*|\s*\{[^}]*))/,
  ),
};
