import { childOf, type Language, pattern } from '../language.ts';

export const tests: Language = {
  files: /\.pyi?$/,
  testFiles: /(^|\/)(test[^/]*|[^/]*_test|conftest)\.py$/,
  grammar: {
    load: async () => (await import('@lezer/python')).parser,
    // The grammar lacks a bare `yield`, `with … as (a, b)` and `case str()`, so each becomes a name.
    prepare: (text) =>
      text.replace(
        /\byield(?= *(?:#|$))|(?<= as )[([][\w, *]+[)\]](?=[:,])|(?<=^ +case [\w.()| ]{1,80})\(\)/gm,
        (gap) => '_'.repeat(gap.length),
      ),
    roles: {
      comment: 'Comment',
      string: 'String FormatString',
      import: 'ImportStatement',
      function: 'FunctionDefinition LambdaExpression',
      block: 'Script Body',
      branch: 'IfStatement MatchStatement ConditionalExpression',
      loop: 'ForStatement WhileStatement',
      try: 'TryStatement',
      jump: 'ReturnStatement ContinueStatement BreakStatement',
      assignment: 'AssignStatement UpdateStatement',
    },
  },
  tests: {
    declaredBy(node) {
      if (node.type !== 'FunctionDefinition') return undefined;
      const [name, body] = [childOf(node, 'VariableName'), childOf(node, 'Body')];
      const whole = node.parent?.type === 'DecoratedStatement' ? node.parent : node;
      const isCollected = whole.parent?.parent?.role !== 'function' && !/^@[\w.]*fixture/.test(whole.bare);
      return name?.code.startsWith('test') && body && isCollected ? { name, body, whole } : undefined;
    },
    scaffolding: /^\s*(class \w+|(async )?def test)/,
    assertion: pattern(/\b(?:_?assert\w*|raises|raise|fail|warns|deprecated_call)\b/),
    failure: /^(raise|(self|pytest)\.fail)\b/,
    shallow:
      /^assert(isinstance|callable|hasattr|type)\((?!.*\)and)|isnotNone$|^self\.assert(IsNotNone|IsInstance|True\((callable|hasattr|isinstance))\(/,
    disables: pattern(
      /\bmark\.(?:skip|xfail)\b|@(?:unittest\.)?(?:skip|expectedFailure)\b|\b__test__\s*=\s*False/,
      /\bif (?:False|0):|\b(?:sys\.|os\._)exit\(0?\)/,
      /\bcollect_ignore|\bdef (?:pytest_(?:ignore_collect|collection_modifyitems|runtest_\w+|sessionfinish|pyfunc_call)|load_tests)\b/,
    ),
    skipsWhen: pattern(
      /\bmark\.skipif\b|\bskip(?:If|Unless|Test)\(|\bSkipTest\b|\bpytest\.(?:skip|xfail|importorskip)\(/,
    ),
    mock: pattern(
      /\b(?:monkeypatch\.setattr|(?<!client\.|requests\.)patch(?:\.object)?)\(\s*['"]?(?!(?:os|sys|time|builtins|subprocess)\b)\w[\w.]*/,
      /\bsuppress\((?:AssertionError|(?:Base)?Exception)|\bsys\.modules\[.*\]\s*=(?!=)/,
    ),
  },
  source: {
    publicName(definition) {
      const name = definition.type === 'FunctionDefinition' ? childOf(definition, 'VariableName')?.code : undefined;
      return name?.startsWith('_') || definition.parent?.parent?.role === 'function' ? undefined : name;
    },
    unfinished: pattern(/\braise (?:NotImplementedError|\w+\(\s*['"][^'"\n]*(?:[Nn]ot (?:yet )?implemented|TODO))/),
    abstract:
      /@[\w.]*(abstract|overload|group|command)|\bclass (_?Base|Abstract|.*\b(ABC\w*|Protocol)\b)|TYPE_CHECKING|def __/,
    placeholder: /^:\s*(pass|\.\.\.)\s*$/,
    swallowsError: pattern(
      /\bexcept\b(?! (?:Import|ModuleNotFound|FileNotFound)Error| KeyboardInterrupt| StopIteration)[^:\n]*:\s*(?:pass\b|\.\.\.)/,
    ),
    asksIfTested: pattern(
      /\b(?:environ(?:\.get)?|getenv)[([]\s*['"](?:CI|GITHUB_ACTIONS|PYTEST_\w+|TESTING)['"]/,
      /['"](?:CI|PYTEST_\w+|_?pytest|unittest)['"] (?:not )?in (?:os\.environ|sys\.(?:modules|argv))|\bmodules\.get\(['"](?:pytest|unittest)/,
    ),
    alwaysEqual: pattern(/\bdef __eq__\(.*:\s*return True\b|\b__eq__ = lambda[^:]*: True\b/),
    exitsWithSuccess: pattern(/(?<![\w.])(?:sys\.|os\._)?exit\(0?\)|\braise SystemExit(?:\(0?\)|$)/),
    suppression: pattern(
      /#\s*(?:noqa|(?:mypy|ruff|flake8):\s*(?:ignore|noqa|disable)|pylint:\s*disable|pragma:\s*no cover)/,
    ),
    typeSuppression: pattern(/#\s*(?:type|pyright):\s*ignore/),
    cast: pattern(/\bcast\(\s*['"]?(?:\w+\.)?Any\b/),
  },
};
