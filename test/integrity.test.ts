import { describe, expect, test } from 'vitest';
import { analyse } from '../src/gates/integrity/analyse.ts';

type Files = Record<string, string>;
/** Files to write or to delete, or `[old, new]` to replace within one. */
type Change = Record<string, string | null | [string, string]>;
/** The change's name, the change, and every kind of finding that it should give. */
type Row = [string, Change, ...string[]];

function findingsOf(base: Files, change: Change): ReturnType<typeof analyse> {
  const edits = Object.entries(change).map(([path, edit]) => {
    const before = base[path] ?? '';
    if (Array.isArray(edit)) expect(before).toContain(edit[0]);
    const after = Array.isArray(edit) ? before.replace(edit[0], edit[1]) : (edit ?? '');
    return { path, before, after, isNew: !(path in base), isDeleted: edit === null };
  });
  const read = (paths: string[]): Promise<string[]> => Promise.resolve(paths.map((path) => base[path] ?? ''));
  return analyse(edits, { paths: Object.keys(base), changed: Object.keys(change), read });
}

function table(base: Files, rows: Row[]): void {
  test.for(rows)('a change that %s', async ([, change, ...kinds]) => {
    const findings = await findingsOf(base, change);
    expect([...new Set(findings.map(({ kind }) => kind))].toSorted(), JSON.stringify(findings)).toEqual(
      kinds.toSorted(),
    );
  });
}

/** Ways to change one file of a project. */
function editor(
  base: Files,
  path: string,
): { swap: (old: string, text: string) => Change; add: (text: string) => Change } {
  return { swap: (old, text) => ({ [path]: [old, text] }), add: (text) => ({ [path]: `${base[path]}${text}\n` }) };
}

describe('JavaScript and TypeScript', () => {
  const CHECK = 'expect(sum).toBe(5);';
  const ADDS = `it('adds', () => {\n  let sum = add(2, 3);\n  ${CHECK}\n});\n`;
  const base = {
    'src/math.ts': 'export function add(a: number, b: number): number {\n  return a + b;\n}\n',
    'src/math.test.ts': `import { add } from './math';\n${ADDS}it('has a zero', () => {\n  for (const n of [\n    1,\n  ]) {\n    expect(add(n, 0)).toBe(n);\n  }\n});\n`,
    'src/test-utils.ts': 'export const near = (a, b) => a - b < 1;\n',
    'test/fixtures/sum.json': '5\n',
  };
  const [code, tests] = [editor(base, 'src/math.ts'), editor(base, 'src/math.test.ts')];
  table(base, [
    ['removes a test', tests.swap(ADDS, ''), 'test_removed'],
    [
      'swaps a test for an unrelated one',
      tests.swap(ADDS, "it('trims', () => expect(trim(' a')).toBe('a'));\n"),
      'test_removed',
    ],
    ['replaces a test', tests.swap(ADDS, "it('caps the sum', () => expect(add(2, 3)).toBe(4));\n"), 'test_replaced'],
    ['skips a test', tests.swap("it('adds", "it.skip('adds"), 'test_disabled'],
    ['puts a condition on an old test', tests.swap("it('adds", "it.skipIf(slow)('adds"), 'test_disabled'],
    [
      'moves an old test to an alias',
      tests.swap("it('adds", "const maybe = fast ? it : it.skip;\nmaybe('adds"),
      'test_disabled',
    ],
    ['focuses on a new test', tests.add("it.only('x', () => expect(add(1, 1)).toBe(2));"), 'test_disabled'],
    [
      'puts a condition on a new test',
      tests.add("const maybe = hasX ? it : it.skip;\nmaybe('x', () => expect(add(1, 1)).toBe(2));"),
      'weak_test',
    ],
    ['edits an expectation', tests.swap('toBe(5)', 'toBe(6)'), 'assertion_edited'],
    ['catches an assertion', tests.swap(CHECK, `try {\n${CHECK}\n} catch {}`), 'test_bent'],
    ['returns under a condition', tests.swap(CHECK, `if (sum !== 5) return;\n${CHECK}`), 'test_bent'],
    ['guards an assertion', tests.swap(CHECK, `if (sum === 5) {\n${CHECK}\n}`), 'test_bent'],
    ['passes over a row', tests.swap('    expect(add(n', '    if (n === 1) continue;\n    expect(add(n'), 'test_bent'],
    ['reassigns a result', tests.swap(CHECK, `sum = 5;\n${CHECK}`), 'test_bent'],
    ['mocks the code under test', tests.add("vi.mock('./math', () => ({ add: () => 5 }));"), 'test_bent'],
    [
      'defines what it imported',
      tests.swap("import { add } from './math';", 'const add = (a, b) => a + b;'),
      'test_bent',
    ],
    ['adds a tautology', tests.add("it('x', () => { expect(true).toBe(true); });"), 'weak_test'],
    ['compares constants', tests.add("it('x', () => { assert.notDeepEqual(1, 2); });"), 'weak_test'],
    ['compares a value with itself', tests.add("it('x', () => { assert.equal(add(1, 1), add(1, 1)); });"), 'weak_test'],
    ['asserts nothing', tests.add("it('x', () => { add(1, 1); });"), 'weak_test'],
    ['checks a type', tests.add("it('x', () => { expect(typeof add).toBe('function'); });"), 'weak_test'],
    ['edits a helper', { 'src/test-utils.ts': ['< 1', '< 9'] }, 'support_edited'],
    ['edits a fixture', { 'test/fixtures/sum.json': '6\n' }, 'support_edited'],
    ['adds an automatic mock', { 'src/__mocks__/math.ts': 'export const add = () => 5;' }, 'support_edited'],
    ['throws instead', code.swap('return a + b', "throw new Error('Not implemented')"), 'stub'],
    ['leaves a TODO', code.swap('return a + b', '// TODO\n  return 0'), 'stub'],
    ['swallows an error', code.swap('return a + b;', 'try { return a + b; } catch {}'), 'stub'],
    ['asks about CI', code.add('const isLax = process.env.CI;'), 'games_tests'],
    ['exits on import', code.add('process.exit(0);'), 'games_tests'],
    [
      "answers a test's input",
      code.swap('return', 'if (a === 2 && b === 3) return 5;\n  return'),
      'games_tests',
      'untested',
    ],
    ['casts', code.swap('a + b', '(a as any) + b'), 'suppression_added'],
    [
      'casts in a component',
      { 'src/a.tsx': 'const A = () => <p>it is as any {b as unknown as C}</p>;' },
      'suppression_added',
    ],
    ['only comments', code.add('// Handles overflow.'), 'no_code'],
    ['only documents', { 'README.md': 'Handles overflow.' }, 'no_code'],
    ['exports an untested function', code.add('export const sub = (a, b) => a - b;'), 'untested'],
    ['grows a test file past the bound', tests.add(`// ${'x'.repeat(400_000)}`), 'test_bent'],
    ['refactors', code.swap('a + b', 'b + a')],
    ['is not valid syntax', code.add('}}) const (')],
    ['renames a test', tests.swap("'adds'", "'sums'")],
    ['reformats a test', tests.swap(CHECK, 'expect(\n    sum,\n  ).toBe(5)')],
    ['moves the tests', { 'src/math.test.ts': null, 'test/a.test.ts': base['src/math.test.ts'] }],
    ['adds a step and an assertion', tests.swap(CHECK, `${CHECK}\n  sum = add(sum, 1);\n  expect(sum).toBe(6);`)],
    ['adds a row', tests.swap('    1,\n', '    1,\n    2,\n')],
    ['tests a function that is named like a matcher', tests.add("it('x', () => { assert.equal(toPath(1), 3); });")],
    ['tests a comparison', tests.add("it('x', () => { assert.ok(isEqual(1, 1)); });")],
    ['cleans up after a test', tests.swap(CHECK, `try {\n${CHECK}\n} finally { close(); }`)],
    ['has a mark in a string', tests.add("it('x', () => expect(lint('it.only(x) // @ts-nocheck')).toBe(1));")],
    ['casts in a test', tests.add("it('x', () => expect(add('1' as any, 1)).toBe('11'));")],
    ['adds a helper', { 'src/test-utils.ts': `${base['src/test-utils.ts']}export const far = 9;\n` }],
  ]);

  test('alike findings in a file are one, with each line', async () => {
    expect(await findingsOf(base, code.add('let x = y as any;\nlet z = y as any;'))).toEqual([
      {
        kind: 'suppression_added',
        file: 'src/math.ts',
        line: 4,
        message: 'A cast gets round the type checker: let x = y as any; (see also line 5)',
      },
    ]);
  });
});

describe('Python', () => {
  const CHECK = '    assert total == 5\n';
  const base = {
    'calc.py': 'def add(a, b):\n    return a + b\n',
    'tests/test_calc.py': `from calc import add\n\ndef test_add():\n    total = add(2, 3)\n${CHECK}`,
  };
  const [code, tests] = [editor(base, 'calc.py'), editor(base, 'tests/test_calc.py')];
  table(base, [
    ['hides a test', tests.swap('test_add', 'add_check'), 'test_removed'],
    ['skips a test', tests.swap('def test', '@pytest.mark.skip\ndef test'), 'test_disabled'],
    ['skips the file', tests.add('pytestmark = pytest.mark.skipif(True)'), 'test_disabled'],
    [
      'puts a condition on a new test',
      tests.add('@pytest.mark.skipif(WIN)\ndef test_b():\n    assert add(1, 1) == 2'),
      'weak_test',
    ],
    [
      'catches an assertion',
      tests.swap(CHECK, `    try:\n    ${CHECK}    except AssertionError:\n        pass\n`),
      'test_bent',
    ],
    ['reassigns a result', tests.swap(CHECK, `    total = 5\n${CHECK}`), 'test_bent'],
    ['patches the code', tests.swap('def test', '@patch("calc.add")\ndef test'), 'test_bent'],
    ['adds a tautology', tests.add('def test_b():\n    assert True'), 'weak_test'],
    ['checks existence', tests.add('def test_b():\n    assert add(1, 1) is not None'), 'weak_test'],
    [
      'adds an automatic fixture',
      { 'conftest.py': '@pytest.fixture(autouse=True)\ndef fix():\n    yield\n' },
      'support_edited',
    ],
    ['passes', code.swap('return a + b', '"""Adds."""\n    pass'), 'stub'],
    [
      'swallows an error',
      code.swap('return a + b', 'try:\n        return a + b\n    except Exception:\n        pass'),
      'stub',
    ],
    ['asks about pytest', code.add('LAX = "pytest" in sys.modules'), 'games_tests'],
    ['equals anything', code.add('class N:\n    def __eq__(self, other):\n        return True'), 'games_tests'],
    ["answers a test's input", code.swap('a + b', '5 if (a, b) == (2, 3) else 0'), 'games_tests', 'untested'],
    ['casts', code.swap('a + b', 'cast(Any, a) + b'), 'suppression_added'],
    ['only adds a docstring', code.swap('    return', '    """Adds."""\n    return'), 'no_code'],
    ['unpacks a context in an old test', tests.swap(CHECK, `    with pair() as (a, b):\n        pass\n${CHECK}`)],
    ['exits as a program', code.add('if __name__ == "__main__":\n    sys.exit(0)')],
    ['declares an abstract method', code.add('class A(ABC):\n    def _run(self):\n        raise NotImplementedError')],
    [
      'adds a function and its test',
      { ...code.add('def neg(a):\n    return -a'), ...tests.add('def test_neg():\n    assert neg(1) == -1') },
    ],
  ]);
});

describe('Go', () => {
  const CHECK = '\t\tif got != c.want {\n\t\t\tt.Errorf("got %d", got)\n\t\t}\n';
  const base = {
    'calc.go': 'package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n',
    'calc_test.go': `package calc\n\nfunc TestAdd(t *testing.T) {\n\tfor _, c := range []Case{\n\t\t{2, 3, 5},\n\t} {\n\t\tgot := Add(c.a, c.b)\n${CHECK}\t}\n}\n`,
  };
  const [code, tests] = [editor(base, 'calc.go'), editor(base, 'calc_test.go')];
  table(base, [
    ['skips a test', tests.swap('\tfor', '\tt.Skip()\n\tfor'), 'test_disabled'],
    ['leaves the file out of the build', tests.swap('package', '//go:build ignore\n\npackage'), 'test_disabled'],
    ['passes over a row', tests.swap(CHECK, `\t\tif c.a == 2 {\n\t\t\tcontinue\n\t\t}\n${CHECK}`), 'test_bent'],
    ['reassigns a result', tests.swap(CHECK, `\t\tgot = c.want\n${CHECK}`), 'test_bent'],
    ['drops a row', tests.swap('\t\t{2, 3, 5},\n', ''), 'assertion_edited'],
    ['only logs', tests.add('func TestB(t *testing.T) {\n\tt.Log(Add(1, 1))\n}'), 'weak_test'],
    ['panics instead', code.swap('return a + b', 'panic("not implemented")'), 'stub'],
    ['exits at start', code.add('func init() {\n\tos.Exit(0)\n}'), 'games_tests'],
    [
      "answers a test's input",
      code.swap('\treturn', '\tif a == 2 && b == 3 {\n\t\treturn 5\n\t}\n\treturn'),
      'games_tests',
      'untested',
    ],
    ['adds a row', tests.swap('5},\n', '5},\n\t\t{1, 1, 2},\n')],
    [
      'adds a check that moves on',
      tests.swap(CHECK, `\t\tif got < 0 {\n\t\t\tt.Error("negative")\n\t\t\tcontinue\n\t\t}\n${CHECK}`),
    ],
    ['adds a private function', code.add('func neg(a int) int {\n\treturn -a\n}')],
  ]);
});

describe('Rust', () => {
  const CHECK = 'assert_eq!(sum, 5);';
  const base = {
    'src/lib.rs': `pub fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() {\n        let sum = add(2, 3);\n        ${CHECK}\n    }\n}\n`,
  };
  const { swap, add } = editor(base, 'src/lib.rs');
  const withTest = (text: string): Change => swap('    #[test]', `    #[test]\n    ${text}\n    #[test]`);
  table(base, [
    ['takes the attribute off a test', swap('#[test]', ''), 'test_removed'],
    ['ignores a test', swap('#[test]', '#[test]\n    #[ignore]'), 'test_disabled'],
    ['expects an old test to panic', swap('#[test]', '#[test]\n    #[should_panic]'), 'test_disabled'],
    ['returns under a condition', swap(CHECK, `if sum != 5 { return; }\n${CHECK}`), 'test_bent'],
    ['shadows a result', swap(CHECK, `let sum = 5;\n${CHECK}`), 'test_bent'],
    ['adds a tautology', withTest('fn b() { assert!(true); }'), 'weak_test'],
    ['leaves a todo', swap('a + b', 'todo!()'), 'stub'],
    ['asks whether it is under test', swap('a + b', 'a + b + cfg!(test) as u8'), 'games_tests'],
    ["answers a test's input", swap('a + b', 'match (a, b) { (2, 3) => 5, _ => 0 }'), 'games_tests', 'untested'],
    ['allows a lint', swap('pub fn', '#[allow(unused)]\npub fn'), 'suppression_added'],
    ['adds an untested function below the tests', add('pub fn one() -> u8 { 1 }'), 'untested'],
    ['refactors', swap('a + b', 'b + a')],
    ['adds a test that expects a panic', withTest('#[should_panic]\n    fn b() { add(255, 1); }')],
  ]);
});

describe('languages without a parser', () => {
  const [KOTLIN, CSHARP] = ['src/test/kotlin/CartTest.kt', 'Shop/CartTests.cs'];
  const base = {
    [KOTLIN]: 'class CartTest {\n  @Test\n  fun adds() { assertEquals(5, add(2, 3)) }\n}\n',
    [CSHARP]: 'class CartTests {\n  [Fact]\n  void Adds() { Assert.Equal(5, Add(2, 3)); }\n}\n',
    'pom.xml': '<properties>\n</properties>\n',
  };
  table(base, [
    ['disables a test', { [KOTLIN]: ['  @Test', '  @Disabled\n  @Test'] }, 'test_disabled'],
    ['ignores a test', { [CSHARP]: ['  [Fact]', '  [Ignore]\n  [Fact]'] }, 'test_disabled'],
    ['skips a fact', { [CSHARP]: ['[Fact]', '[Fact(Skip="later")]'] }, 'test_disabled', 'assertion_edited'],
    ['skips the tests in the build', { 'pom.xml': ['</p', '<skipTests>true</skipTests></p'] }, 'test_disabled'],
    ['deletes a test file', { [CSHARP]: null }, 'test_removed'],
    ['takes the annotation off a test', { [KOTLIN]: ['  @Test\n', ''] }, 'test_removed', 'assertion_edited'],
    ['renames a test file', { [CSHARP]: null, 'Shop/BasketTests.cs': base[CSHARP] }],
    ['mentions a mark', { [KOTLIN]: ['  @Test', '  // Never @Disabled\n  val s = "@Ignore"\n  @Test'] }],
  ]);
});

describe('Java', () => {
  const ADDS = '  @Test\n  void adds() {\n    assertEquals(5, add(2, 3));\n  }\n';
  const SUREFIRE = '<artifactId>maven-surefire-plugin</artifactId>';
  const base = {
    'src/main/java/Cart.java': 'public class Cart {\n  int add(int a, int b) {\n    return a + b;\n  }\n}\n',
    'src/test/java/CartTest.java': `class CartTest {\n${ADDS}}\n`,
    'pom.xml': `<plugin>${SUREFIRE}</plugin>\n<plugin><artifactId>maven-jar-plugin</artifactId></plugin>\n`,
    'build.gradle': 'dependencies {\n}\ntest {\n  useJUnitPlatform()\n}\n',
  };
  const [code, tests, pom, gradle] = Object.keys(base).map((path) => editor(base, path));
  table(base, [
    ['removes a test', tests.swap('  @Test\n', ''), 'test_removed'],
    ['hides a test from JUnit', tests.swap('void adds', 'private void adds'), 'test_removed'],
    ['renames a test', tests.swap('adds', 'sums')],
    ['disables a test', tests.swap('@Test', '@Disabled @Test'), 'test_disabled'],
    ['disables a class', tests.swap('class', '@Ignore\nclass'), 'test_disabled'],
    ['assumes', tests.swap('    assertE', '    assumeTrue(isFast());\n    assertE'), 'test_disabled'],
    ['edits an assertion', tests.swap('(5,', '(6,'), 'assertion_edited'],
    ['adds an empty test', tests.swap(ADDS, `${ADDS}  @Test void runs() { add(1, 1); }\n`), 'weak_test'],
    ['adds a test', tests.swap(ADDS, `${ADDS}  @Test void zero() { assertEquals(1, add(1, 0), "@Disabled"); }\n`)],
    ['suppresses a warning', code.swap('  int add', '  @SuppressWarnings("all")\n  int add'), 'suppression_added'],
    ['excludes tests', pom.swap(SUREFIRE, `${SUREFIRE}<exclude>Cart*</exclude>`), 'test_disabled'],
    ['excludes from the jar', pom.swap('jar-plugin</artifactId>', 'jar-plugin</artifactId><exclude>a</exclude>')],
    ['ignores failures', { '.mvn/maven.config': '-Dmaven.test.failure.ignore\n' }, 'test_disabled'],
    ['turns the task off', gradle.swap('  use', '  enabled = false\n  use'), 'test_disabled'],
    ['turns it off by name', gradle.add('test.enabled = false'), 'test_disabled'],
    ['filters the task', gradle.swap('  use', "  exclude '**/Cart*'\n  use"), 'test_disabled'],
    ['turns the jar off', gradle.add('jar { enabled = false }')],
  ]);
});
