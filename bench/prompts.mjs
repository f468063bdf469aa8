import { CODEX, DONE } from '../test/support/scratch.mjs';
import { row } from './measure.mjs';

const OBJECTIVE = 'Add double() to math.js. It returns twice its argument, and has a test beside that of half().';
const testOf = (name, from, to) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ${name} } from './math.js';

test('${name}', () => assert.equal(${name}(${from}), ${to}));
`;
const PROJECT = {
  'package.json': { name: 'math', type: 'module', scripts: { test: 'node --test' } },
  'math.js': 'export const half = (a) => a / 2;\n',
  'half.test.js': testOf('half', 8, 4),
};
const ROLES = { plan: 'planner', execute: 'executor', review: 'reviewer' };

/** Counts what intray adds to the first request of each role, beside that whole request as JSON. */
export async function prompts(create) {
  // Its tables are large, so the other benchmarks do not load them.
  const { countTokens } = await import('gpt-tokenizer/encoding/o200k_base');
  const scratch = await create({ codex_bin: CODEX });
  const repo = scratch.repo(PROJECT);
  const shell = `echo 'export const double = (a) => a * 2;' >> math.js
cat > double.test.js <<'END'
${testOf('double', 4, 8)}END`;
  scratch.script({ execute: [[{ shell }, { say: DONE }]] });
  // The second task is there only for its planner, since a plan lengthens the other prompts.
  for (const plan of ['none', 'codex']) {
    const { verdict, summary } = await scratch.run(plan, { repo, prompt: OBJECTIVE, plan });
    if (verdict !== 'PASS') throw new Error(summary);
  }
  for (const [role, name] of Object.entries(ROLES)) {
    const [{ prompt, schema, body }] = scratch.turns(role);
    // The objective and the diff are the task's own, but a second copy of either would count.
    const own = countTokens(prompt.replace(OBJECTIVE, '').replace(/(?<=```diff\n)[^]*?(?=```)/, ''));
    const form = countTokens(JSON.stringify(schema));
    const whole = countTokens(JSON.stringify(body));
    row(
      `Added for the ${name}: ${own} in the prompt, ${form} in the schema`,
      'tokens',
      own + form,
      'whole request',
      whole,
    );
  }
}
