import { type Language, pattern, QUOTED, SLASH_COMMENTS } from '../language.ts';

const JS_TEST = String.raw`(?<![\w$.])(?:t\.|Deno\.)?`;
const JS_NAME = String.raw`\(\s*(?<quote>['"\x60])(?<name>(?:(?!\k<quote>)[^\\\n]|\\.)*)\k<quote>`;

export const tests: Language = {
  files: /\.[cm]?[jt]sx?$|\.(vue|svelte)$/,
  testFiles: /(^|\/)(__tests__|tests?|specs?)\/|(^|[/._-])(test|spec)(-d)?\.[cm]?[jt]sx?$|(^|\/)test-[^/]*$/,
  tokens: pattern(QUOTED, String.raw`\x60(?:[^\x60\\]|\\[^])*\x60`, String.raw`(?<!\\)(?:${SLASH_COMMENTS})`),
  declaration: pattern(
    String.raw`${JS_TEST}[xf]?(?:it|test|specify)(?:\.(?:each|for|skipIf|runIf)(?:<.*>)?[(\x60][^]{0,20000}?[)\x60](?=\()|\.\w+)*${JS_NAME}`,
  ),
  scaffolding: /^\s*(import\b|\} from\b|(const|let|var) .*= require\(|(describe|suite|context)\b|['"]use strict)/,
  assertion: /\b(assert\w*|expect\w*|should|throw|(strict|deep|not)\w*Equal|equal|ok)\b|\bt\.\w+\(/,
  disables: pattern(
    String.raw`\b(?:it|test|describe|suite|context|specify)(?:\.\w+)*(?:\.|\[['"])(?:skip|only|todo|fails|failing|fixme)\b`,
    String.raw`${JS_TEST}(?:x(?:it|test|describe|context|specify)|f(?:it|describe))(?:\.each)?\(\s*['"\x60[]`,
    String.raw`${JS_TEST}(?:it|test|describe|suite)\(\s*(?:${QUOTED})\s*,\s*\{[^{}]*\b(?:skip|todo|only|fails|expectFailure)['"]?\s*:\s*(?:true|['"\x60])`,
    String.raw`(?:=>|function\s*\([^)]*\))\s*\{\s*return\s*(?:;|$)(?!\s*\})`,
    String.raw`\bprocess\.exit\(0?\)|\bif \((?:false|0)\)`,
  ),
  skipsWhen: pattern(
    String.raw`\.(?:skipIf|runIf|todoIf)\(|\b(?:t|this|ctx|context)\.(?:skip|todo)\(`,
    String.raw`${JS_TEST}(?:it|test|describe|suite)\(\s*(?:${QUOTED})\s*,\s*\{[^{}]*\b(?:skip|todo)\s*:\s*(?!false|true|['"\x60\s])`,
  ),
  suppression: pattern(
    String.raw`@ts-(?:ignore|nocheck|expect-error)|\b(?:eslint|oxlint)-disable|\/\* eslint \S|biome-ignore|\b(?:istanbul|[cv]8) ignore`,
  ),
};
