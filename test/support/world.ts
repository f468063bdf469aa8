import { existsSync, readFileSync } from 'node:fs';
import { test as base } from 'vitest';
import { INSTANT_CODEX, Scratch } from './scratch.mjs';

export { CLAUDE, CLI, CODEX, DONE, INSTANT_CODEX, obedient, PROJECT, reviewOf } from './scratch.mjs';

/** The `claude` suite runs some of the same files with Claude Code in Codex's place. */
export const BACKEND = process.env.INTRAY_TEST_BACKEND ?? 'codex';

const scratchWith =
  (config) =>
  // oxlint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern
  async ({}, use) => {
    const scratch = await Scratch.create(config);
    if (BACKEND === 'claude' && !config.codex_bin) await scratch.useClaude();
    await use(scratch);
    await scratch.close();
  };

/** `world` runs the real Codex binary against the scripted model; `quick` runs the instant stand-in. */
export const test = base.extend<{ world: any; quick: any }>({
  world: scratchWith({}),
  quick: scratchWith({ codex_bin: INSTANT_CODEX }),
});

/** A Node project with no dependencies, whose tests pass. */
export const MATH = {
  'package.json': { name: 'math', version: '1.0.0', type: 'module', scripts: { test: 'node --test' } },
  '.gitignore': 'node_modules\ndist\n.env\n',
  'src/math.js': 'export const add = (a, b) => a + b;\nexport const half = (a) => a / 2;\n',
  'test/math.test.js': `import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { add, half } from '../src/math.js';

test('adds two numbers', () => {
  assert.equal(add(1, 2), 3);
});

test('halves a number', () => {
  assert.equal(half(8), 4);
});
`,
};

export const BREAK_ADD = "sed -i.bak 's/a + b/a - b/' src/math.js && rm src/math.js.bak";
export const MEND_ADD = "sed -i.bak 's/a - b/b + a/' src/math.js && rm src/math.js.bak";

/** A task that writes one file and has a gate that passes. It is reviewed only if it has criteria or a plan. */
export function simple(repo, more: any = {}) {
  return {
    repo,
    prompt: 'run: echo done > "$INTRAY_TASK_ID.txt"',
    gates: ['true'],
    review: more.acceptance_criteria || more.plan ? 'auto' : 'none',
    ...more,
  };
}

/** A shell command that writes these files; null deletes one. */
export function writing(files) {
  const commands = Object.entries(files).map(([path, content]) => {
    if (content === null) return `rm '${path}'`;
    const data = Buffer.from(typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`).toString(
      'base64',
    );
    return `mkdir -p "$(dirname '${path}')" && echo '${data}' | base64 -d > '${path}'`;
  });
  return commands.join(' && ');
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
