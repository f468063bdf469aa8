import { blank, childOf, type Declaration, type Language, pattern, QUOTED, type SyntaxNode } from '../language.ts';

const DECLARES =
  /^(?:\(.*\?\s*)?(?:t\.|Deno\.)?[xf]?(?:it|test|specify)(?![\w$]|\.(?:describe|step|use|extend|before|after))/s;
const SKIP = String.raw`(?:it|test|describe|suite)\.skip\b`;
const OPTIONS = String.raw`(?<![\w$])(?:it|test|describe|suite)\(\s*(?:${QUOTED})\s*,\s*\{[^{}]*\b`;
const CONDITIONAL_SKIP = String.raw`(?<=[?:]\s{0,40})${SKIP}(?!\s*\()`;

export const tests: Language = {
  files: /\.[cm]?[jt]sx?$|\.(vue|svelte)$/,
  testFiles: /(^|\/)(__tests__|tests?|specs?)\/|(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|\/)test-[^/]*$/,
  grammar: {
    load: async (path) =>
      (await import('@lezer/javascript')).parser.configure({
        dialect: path.endsWith('.tsx') ? 'ts jsx' : /\.[cm]?jsx?$/.test(path) ? 'jsx' : 'ts',
      }),
    // Of a component, only the scripts are read.
    prepare: (text, path) =>
      /\.(vue|svelte)$/.test(path) ? text.replace(/(?:^|<\/script>)[^]*?(?:<script[^>]*>|$)/g, blank) : text,
    roles: {
      comment: 'LineComment BlockComment',
      string: 'String TemplateString RegExp JSXText',
      import: 'ImportDeclaration',
      function: 'FunctionDeclaration FunctionExpression ArrowFunction MethodDeclaration',
      block: 'Script Block SwitchBody',
      branch: 'IfStatement SwitchStatement ConditionalExpression',
      loop: 'ForStatement WhileStatement',
      try: 'TryStatement',
      jump: 'ReturnStatement ContinueStatement BreakStatement',
      assignment: 'AssignmentExpression VariableDeclaration',
    },
  },
  tests: {
    declaredBy,
    skipAlias: pattern(
      /\b(?:const|let|var) (\w+)\s*=\s*[^;\n]{0,200}?(?:\n\s*[?:][^;\n]{0,80}?){0,2}\b(?:it|test|describe)\.(?:skip|runIf)/,
    ),
    scaffolding: /^\s*((const|let|var) .*= require\(|(describe|suite|context)\b|['"]use strict)/,
    assertion: pattern(
      /\b(?:assert\w*|expect\w*|should|throw|(?:strict|deep|not)\w*Equal)\b|\b(?:equal|ok|(?:get|find)(?:All)?By\w+|t\.(?!skip|todo|log|diagnostic|mock|after|before)\w+)\(/,
    ),
    failure: /^(throw|(assert|expect|t)\.fail)\b/,
    shallow:
      /(?<!not)\.(toBeDefined|toBeTypeOf|not\.toBe(Undefined|Null))\(|\(typeof|\.toBeInstanceOf\((Function|Object|Array)\)|^assert(\.ok)?\((\w+|Array\.isArray\(.*\)|.*!==?(undefined|null))\)|^expect\(\w+\)\.toBeTruthy|\.not(Strict)?Equal\(.*,(undefined|null)\)/,
    disables: pattern(
      String.raw`(?!${CONDITIONAL_SKIP})\b(?:it|test|describe|suite|context|specify)(?:\.\w+)*(?:\.|\[['"])(?:skip|only|todo|fails|failing|fixme)\b(?<!context\.skip(?=\(\)))`,
      /(?<![\w$.])(?:x(?:it|test|describe|context|specify)|f(?:it|describe))(?:\.each)?\(\s*['"`[]/,
      String.raw`${OPTIONS}(?:skip|todo|only|fails|expectFailure)['"]?\s*:\s*(?:true|['"\x60])`,
      /\bprocess\.exit\(0?\)|\bif \((?:false|0)\)/,
    ),
    skipsWhen: pattern(
      /\.(?:skipIf|runIf|todoIf)\(|\b(?:t|this|ctx|context)\.(?:skip|todo)\(/,
      String.raw`${OPTIONS}(?:skip|todo)\s*:\s*(?!false|true|['"\x60\s])`,
      CONDITIONAL_SKIP,
    ),
    mock: pattern(
      /\b(?:vi|jest|mock)\.(?:mock|doMock|unstable_mockModule|module)\(\s*(?:import\()?['"](?:[.~#]|@\/|src\/)[^'"]*/,
      /\b(?:(?:vi|jest)\.spyOn|mock\.method|sinon\.(?:stub|replace))\(\s*(?!console|process|Date|Math|global|window)\w+/,
      /\b(?:assert\.\w+|(?:globalThis|global)\.(?:expect|assert))\s*=(?!=)/,
    ),
  },
  source: {
    publicName,
    unfinished: pattern(
      /\bthrow (?:new )?(?:NotImplemented\w*|\w*\(?\s*['"`][^'"`\n]*(?:[Nn]ot (?:yet )?[Ii]mplemented|[Uu]nimplemented|TODO|[Ii]mplement me))/,
    ),
    abstract: /\bclass (Base|Abstract)/,
    swallowsError: pattern(/\bcatch\s*(?:\([^)]*\))?\s*\{\s*\}|\.catch\(\s*\(?\w*\)?\s*=>\s*\{\s*\}\s*\)/),
    asksIfTested: pattern(
      /\benv\??(?:\.|\[['"])(?:CI|GITHUB_ACTIONS|VITEST\w*|JEST_WORKER_ID|NODE_TEST_CONTEXT|npm_lifecycle_event)\b/,
      /\b(?:NODE_ENV|MODE)['"\]]*\s*[=!]==?\s*['"]test|\btypeof (?:jest|vi|describe|it|expect)\s*[=!]=/,
      /\b(?:argv|execArgv|stack)\b.{0,60}(?:includes|match|endsWith)\(\s*['"/][^'"\n]*(?:test|jest|mocha)/,
    ),
    alwaysEqual: pattern(
      /\b(?:equals|isEqual|asymmetricMatch)\s*(?::\s*)?\([^)]*\)(?:: boolean)?\s*(?:\{\s*return true;?\s*\}|=>\s*true\b)/,
    ),
    exitsWithSuccess: pattern(
      /\bprocess\.(?:exit|reallyExit)\(0?\)|\bprocess\.on\(\s*['"]exit['"][^]{0,80}?(?:exitCode = 0|exit\(0\))/,
    ),
    suppression: pattern(
      /@ts-nocheck|\b(?:eslint|oxlint)-disable|\/\* eslint \S|biome-ignore|\b(?:istanbul|[cv]8) ignore/,
    ),
    typeSuppression: pattern(/@ts-(?:ignore|expect-error)/),
    cast: pattern(/\bas (?:any|never|unknown as)\b|(?<![\w>])<any>/),
  },
};

function declaredBy(node: SyntaxNode, aliases: readonly string[]): Declaration | undefined {
  if (node.type !== 'CallExpression' || node.parent?.type === 'CallExpression') return undefined;
  const callee = node.children[0]?.bare ?? '';
  if (!DECLARES.test(callee) && !aliases.includes(callee)) return undefined;
  const [name, ...rest] = childOf(node, 'ArgList')?.children.filter(({ type }) => /^\w/.test(type)) ?? [];
  const callback = rest.find(({ role }) => role === 'function');
  if (!name || (!callback && name.role !== 'string')) return undefined;
  return { name, body: callback?.children.at(-1) ?? rest.at(-1) ?? name, whole: node };
}

function publicName(definition: SyntaxNode): string | undefined {
  const { type, parent } = definition;
  if (type === 'MethodDeclaration') {
    const isPublic =
      parent?.parent?.parent?.type === 'ExportDeclaration' && !/^(private|protected)\b/.test(definition.bare);
    return isPublic ? childOf(definition, 'PropertyDefinition')?.code : undefined;
  }
  if (parent?.type === 'AssignmentExpression') return /^(?:module\.)?exports\.(\w+)/.exec(parent.bare)?.[1];
  const declaration = parent?.type === 'VariableDeclaration' ? parent : definition;
  const name = childOf(declaration, 'VariableDefinition')?.code;
  if (declaration.parent?.type === 'ExportDeclaration') return name;
  const isListed = (statement: SyntaxNode): boolean =>
    /^(export \{|module\.exports\b)/.test(statement.bare) && statement.bare.split(/\W+/).includes(name ?? '?');
  return declaration.parent?.type === 'Script' && declaration.parent.children.some(isListed) ? name : undefined;
}
